"""`sluice diff` of two `wide` tables against one hand-written full join, and its memory by size."""

import argparse
import compileall
import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.against_dbt import on_postgres, settle, sides
from benchmarks.duel import ROOT, Cost, Side, median
from benchmarks.workloads import wide_columns

DIFF = "diff -s events --state production --json"
DUCKDB_SETTINGS = {"duckdb": {}, "duckdb-600MB": {"memory_limit": "600MB"}}
"""DuckDB runs inside the process, and its joins take what memory they are allowed."""
CLIENTS = {
    name: f"import duckdb; connection = duckdb.connect('bench.duckdb', config={settings})"
    "; connection.execute('set enable_progress_bar = false')"
    for name, settings in DUCKDB_SETTINGS.items()
} | {"postgres": "import psycopg; connection = psycopg.connect(options='-c jit=off')"}
COLUMNS = [name for name, _, _ in wide_columns()][1:]


def by_hand(engine: str) -> str:
    """Return a program that counts the rows added and removed, and each column's differences."""
    schema = "bench" if engine == "postgres" else "main"
    differing = ", ".join(
        f"count(*) filter (where old.{name} is distinct from new.{name})" for name in COLUMNS
    )
    sql = (
        "select count(*) filter (where old.event_id is null),"
        f" count(*) filter (where new.event_id is null), {differing}"
        f" from {schema}.events as old full join {schema}_pr.events as new"
        " on old.event_id = new.event_id"
    )
    return f"{CLIENTS[engine]}; print(list(connection.execute({sql!r}).fetchone()))"


def output(side: Side, *words: str) -> object:
    done = subprocess.run(
        [side.program, *words],
        cwd=side.folder,
        env=os.environ | side.env,
        capture_output=True,
        check=True,
    )
    return json.loads(done.stdout)


def measure(scratch: Path, engine: str, rows: int, rounds: int) -> tuple[Cost, Cost]:
    """The change multiplies one column by 100 in every row, and adds a row."""
    ours = sides(scratch, "wide", "--rows", str(rows))[0]
    with on_postgres(ours) if engine == "postgres" else nullcontext():
        ours.run("run -s events --target-path production")
        model = ours.folder / "models/events.sql"
        sql = model.read_text().replace(" as amount_7,", " * 100 as amount_7,")
        model.write_text("{{ config(schema='pr') }}" + sql.replace(f"{rows})", f"{rows + 1})"))
        ours.run("run -s events")
        if engine == "postgres":
            settle(ours)
        profile = ours.folder / "profiles.yml"
        limited = f"bench.duckdb, config_options: {DUCKDB_SETTINGS.get(engine, {})},"
        profile.write_text(profile.read_text().replace("bench.duckdb,", limited))
        peer, program = Side(Path(sys.executable), ours.folder, ours.env), by_hand(engine)
        (diff,), (added, removed, *differing) = (
            output(ours, *DIFF.split()),
            output(peer, "-c", program),
        )
        theirs = {name: n - added for name, n in zip(COLUMNS, differing, strict=True) if n > added}
        mine = {column["name"]: column["differing"] for column in diff["columns"]}
        if (diff["rows"]["added"], diff["rows"]["removed"], mine) != (added, removed, theirs):
            sys.exit(f"sluice and the join disagree: {diff}")
        turns = [(ours.run(DIFF), peer.run(f"-c {shlex.quote(program)}")) for _ in range(rounds)]
    first, second = (median(list(costs)) for costs in zip(*turns, strict=True))
    return first, second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", nargs="+", default=[*CLIENTS], choices=CLIENTS)
    parser.add_argument("--rows", nargs="+", type=int, default=[500_000, 2_000_000])
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is shown")
    arguments = parser.parse_args()
    compileall.compile_dir(ROOT / "src", quiet=1)
    for engine in arguments.engines:
        for rows in arguments.rows:
            with tempfile.TemporaryDirectory(prefix="sluice-bench") as scratch:
                ours, join = measure(Path(scratch), engine, rows, arguments.rounds)
            print(
                f"{engine:<12} {rows:>10,} rows  {ours.seconds / join.seconds:5.2f}x   "
                f"sluice {ours.seconds:6.2f} s {ours.peak_mb:4.0f} MB   "
                f"full join {join.seconds:6.2f} s {join.peak_mb:4.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
