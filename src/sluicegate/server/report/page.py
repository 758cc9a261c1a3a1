"""Renders the report."""

from datetime import UTC, datetime
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from sluicegate.core.errors import Place, UsageError
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.summary import counted
from sluicegate.server.descriptions import as_html
from sluicegate.server.report import drawings, lineage
from sluicegate.server.report.contents import Depth, gather
from sluicegate.server.secrecy import mask_all_secrets


def write_report(project: RunContext, path: Path, depth: Depth = "tables") -> None:
    workspace = project.invocation.workspace
    mask_all_secrets(workspace)
    # Masked before it is escaped, which would spell a secret in another way.
    contents = workspace.mask(gather(project, depth))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"moment": _moment, "counted": counted, "figure": _figure}
    templates.filters["markdown"] = lambda description: Markup(as_html(description))
    templates.globals |= {"drawings": drawings, "layout": lineage}
    names = {table.id: table.name for table in contents.survey.tables}
    page = templates.get_template("report.html").render(
        msgspec.structs.asdict(contents), names=names
    )
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot be written: {error.strerror}.", Place(str(path))) from None


def _moment(at: datetime) -> str:
    return f"{at.astimezone(UTC) if at.tzinfo else at:%Y-%m-%d %H:%M} UTC"


def _figure(value: float, is_rate: bool) -> str:
    if is_rate:
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
