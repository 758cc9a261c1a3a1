"""Seeds: a CSV file as a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from sluicegate.dbt.materializations.table import Table
from sluicegate.ingest.seeds import load_seed
from sluicegate.quality.privacy import hides


class Seed(Table):
    @property
    def in_place(self) -> bool:
        """dbt empties a seed's table and fills it again, so the table keeps its grants."""
        return super().in_place or self._keeps_grants

    @property
    def _keeps_grants(self) -> bool:
        return self.job.engine.has_grants and not self.job.full_refresh

    @contextmanager
    def applying(self) -> Iterator[None]:
        """With other columns it is a new table, which is given the grants of the old one."""
        job, session = self.job, self.job.session
        is_new = job.has_table and self._keeps_grants and not job.config.get("grants")
        is_new = is_new and session.columns(self.staged) != session.columns(self.target)
        if is_new and (grants := session.grants(self.target)):
            session.grant(self.staged, grants)
        with super().applying():
            yield

    def write(self) -> None:
        job, project = self.job, self.job.project
        quotes = job.config.get("quote_columns")
        job.rows = load_seed(
            job.session,
            project.manifest.file_of(job.node),
            job.node.place.file,
            self.staged,
            column_types=job.config.get("column_types") or {},
            # A comma is dbt's default, which says nothing about the file.
            delimiter=None if job.config.get("delimiter") == "," else job.config.get("delimiter"),
            quote_columns=job.engine.quotes_by_default if quotes is None else quotes,
            options=job.node.sluice.get("read") or {},
            empty=bool(project.invocation.flags.get("empty")),
            remark=job.remarks.append,
            hides=partial(hides, job.node),
        )
