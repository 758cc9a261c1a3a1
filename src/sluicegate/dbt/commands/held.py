"""`held`."""

from datetime import datetime

from sluicegate.core.outcomes import now
from sluicegate.core.text_tables import as_table
from sluicegate.dbt.gate.descriptions import what_was_missed, why_held
from sluicegate.dbt.gate.held import all_holds, all_missed_runs, name_of
from sluicegate.dbt.request import Report, Request


def execute(request: Request) -> Report:
    with request.open() as project:
        holds, missed = all_holds(project), all_missed_runs(project)
    rows = [
        (name_of(id), _age(hold.at), why_held(hold, held), "" if hold.holding == "mark" else table)
        for id, held in holds.items()
        for table, hold in held
    ]
    rows += [
        (name_of(id), _age(notes[0].run.started_at), what_was_missed(name_of(id), notes), "")
        for id, notes in missed.items()
    ]
    header = ["model", "age", "why", "rows are in"]
    request.say(as_table(header, rows) if rows else "Nothing is held.")
    return Report()


def _age(since: datetime | None) -> str:
    if not since or since.year == 1970:
        return ""
    age = now() - since
    minutes = int(age.total_seconds()) // 60
    return f"{age.days}d" if age.days else f"{minutes // 60}h" if minutes >= 60 else f"{minutes}m"
