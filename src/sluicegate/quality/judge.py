"""Judge a test, running its own SQL unless a shared scan has proven that it passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any

from sluicegate.core.errors import QueryError, SluiceError
from sluicegate.core.outcomes import BadValue, Findings
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import Privacy
from sluicegate.quality.samples import sample
from sluicegate.quality.shared_scans.screener import Screened, Screener
from sluicegate.quality.thresholds import COUNT, Thresholds, Verdict


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    findings: Findings


class Judge:
    """Judges the tests of one relation. A query that two of them need runs once."""

    def __init__(
        self, screener: Screener, all_rows: Callable[[], str | None], privacy: Privacy
    ) -> None:
        """`all_rows` returns the tested relation as SQL, or None if there is no single one."""
        self._screener = screener
        self._all_rows = all_rows
        self._privacy = privacy
        self._ask: Callable[[str], Sequence[tuple[Any, ...]]] = cache(
            lambda sql: screener.ask(sql).rows
        )

    def judge(self, test: Node, template: str, screened: Screened) -> Judged:
        thresholds = Thresholds.of(test.config)

        @cache
        def evidence() -> tuple[int | None, list[BadValue]]:
            try:
                return sample(test, template, screened, self._screener, self._privacy)
            except QueryError:
                return None, []  # The verdict stands, even where its rows cannot be grouped.

        def percent(count: Decimal) -> Decimal:
            bad_rows = evidence()[0] if thresholds.fail_calc == COUNT else None
            return 100 * Decimal(bad_rows or count) / max(self._row_count(test), 1)

        sql = screened.narrowed or template
        verdict = thresholds.judge(sql, screened.clean, self._ask, percent)
        findings = Findings(failures=0, scope=screened.scope, plan=screened.plan)
        if verdict.status == "pass":  # dbt reports no failures for a test within its thresholds.
            findings.bad_rows = verdict.failures
            return Judged(verdict, findings)
        findings.failures = verdict.failures
        if verdict.has_rows is not False:
            bad_rows, findings.sample = evidence()
            findings.bad_rows = verdict.failures if bad_rows is None else bad_rows
        return Judged(verdict, findings)

    def _row_count(self, test: Node) -> int:
        rows = self._all_rows()
        if rows is None:
            raise SluiceError(
                "a threshold in percent needs one table to count, and this test has several "
                "or none. Give the threshold as a number."
            )
        where = f" where {test.config['where']}" if test.config.get("where") else ""
        return int(self._ask(f"select count(*) from {rows}{where}")[0][0])
