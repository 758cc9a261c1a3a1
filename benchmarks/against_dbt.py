"""The workloads that dbt-core and sluice both run."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from benchmarks import soda
from benchmarks.duel import DBT, ROOT, SLUICE, Side, duel, median, report
from tests.support.servers import postgres_programs, postgres_server

BY_INCREMENT = "tests: {scope: increment}\n"


def sides(scratch: Path, workload: str, *arguments: str) -> tuple[Side, Side]:
    pair = Side(SLUICE, scratch / "sluice"), Side(DBT, scratch / "dbt")
    for side in pair:
        script = ROOT / "benchmarks/workloads.py"
        subprocess.run([sys.executable, script, workload, side.folder, *arguments], check=True)
    return pair


@contextmanager
def on_postgres(*sides: Side, shared: bool = False) -> Iterator[None]:
    """Point the sides at a new server, each at a database of its own unless `shared`."""
    with postgres_server(postgres_programs(), shared_buffers="1GB") as server:
        for number, side in enumerate(sides):
            with psycopg.connect(autocommit=True, **server) as admin:
                admin.execute(f"create database bench{number}")
            side.env |= {f"PG{key.upper()}": str(value) for key, value in server.items()}
            side.env |= {"PGDATABASE": f"bench{0 if shared else number}", "DBT_TARGET": "postgres"}
        yield


def settle(side: Side) -> None:
    """Leave no work for autovacuum to do in the middle of someone's turn."""
    settings = {key: side.env[f"PG{key.upper()}"] for key in ("host", "port", "user")}
    with psycopg.connect(autocommit=True, dbname=side.env["PGDATABASE"], **settings) as database:
        database.execute("vacuum analyze")
        database.execute("checkpoint")


def project(scratch: Path, rounds: int, folder: Path) -> None:
    ours, dbt = (
        Side(program, Path(shutil.copytree(folder, scratch / program.name / folder.name)))
        for program in (SLUICE, DBT)
    )
    duel(f"{folder.name}, cold build", ours, dbt, ["build"] * rounds, cold=True)
    duel(f"{folder.name}, warm build", ours, dbt, ["build"] * rounds)


def wide(scratch: Path, rounds: int) -> None:
    ours, dbt = sides(scratch, "wide")
    with on_postgres(ours, dbt, shared=True):
        ours.run("run")
        dbt.run("parse")
        settle(ours)
        for relation in ("events", "events_view"):
            command = f"test -s {relation}"
            duel(f"wide, Postgres, {command}", ours, dbt, [command] * rounds)
            peer = soda.soda_side(scratch / "soda", ours.env, relation)
            turns = [(ours.run(command), peer.run(soda.COMMAND)) for _ in range(max(rounds, 3))]
            mine, theirs = (median(list(costs)) for costs in zip(*turns, strict=True))
            report(f"wide, Postgres, {command}", mine, "Soda    ", theirs)


def many(scratch: Path, rounds: int) -> None:
    ours, dbt = sides(scratch, "many")
    duel("many, DuckDB, cold parse", ours, dbt, ["parse"] * rounds, cold=True)
    duel("many, DuckDB, build", ours, dbt, ["build"] * rounds)


def scale(scratch: Path, rounds: int) -> None:
    costs = []
    for models in (1000, 10_000):
        ours, _ = sides(scratch / str(models), "many", "--models", str(models))
        costs.append(median([ours.forget() or ours.run("parse") for _ in range(rounds)]))
    small, large = costs
    print(
        f"many, cold parse, ten times the models: {large.seconds / small.seconds:.1f}x the time"
        f" ({large.seconds:.1f} s), {large.peak_mb / small.peak_mb:.1f}x the memory"
    )


def daily(scratch: Path, rounds: int) -> None:
    ours, dbt = sides(scratch, "daily")
    (ours.folder / "sluice.yml").write_text(BY_INCREMENT, encoding="utf-8")
    with on_postgres(ours, dbt):
        for side, command in ((ours, "build"), (dbt, "run")):
            side.run(f"{command} --vars '{{days: 365}}'")
            settle(side)
        days = [_build(366 + day) for day in range(rounds)]
        duel("daily, Postgres, build of a new day", ours, dbt, days)


def history(scratch: Path, rounds: int) -> None:
    """The same day's rows, on top of one year and of ten."""
    costs = []
    for days in (365, 3650):
        ours, _ = sides(scratch / str(days), "daily", "--rows", "1000")
        (ours.folder / "sluice.yml").write_text(BY_INCREMENT, encoding="utf-8")
        with on_postgres(ours):
            ours.run(_build(days))
            settle(ours)
            costs.append(median([ours.run(_build(days + 1 + n)) for n in range(rounds)]))
    one, ten = (cost.seconds for cost in costs)
    print(f"daily, Postgres, a new day: {one:.2f} s after one year, {ten:.2f} s after ten")


def long(scratch: Path, rounds: int) -> None:
    """Commands that analyse SQL, against a compile or a build of the same project."""
    ours, _ = sides(scratch, "long")
    for command in ("check", "lineage m99.c0", "lineage base.c0 --down"):
        first = ours.run(command)
        turns = [(ours.run(command), ours.run("compile")) for _ in range(rounds)]
        warm, compiled = (median(list(runs)).seconds for runs in zip(*turns, strict=True))
        print(
            f"long, {command}: {warm / compiled:.2f} of a compile "
            f"({warm:.2f} s, at first {first.seconds:.1f} s)"
        )
    build = median([ours.run("build") for _ in range(rounds)]).seconds
    for command in ("report", "advise"):
        first, *later = (ours.run(command) for _ in range(rounds + 1))
        warm = median(later).seconds
        print(
            f"long, {command}: {warm / build:.2f} of a build "
            f"({warm:.2f} s, at first {first.seconds:.1f} s)"
        )


def _build(day: int) -> str:
    return f"build --vars '{{days: {day}}}'"
