"""Run dbt-core and sluice turn about, check that they agree, and print the ratios.

python -m benchmarks                    the workloads that have dbt-core as their peer
python -m benchmarks wide daily         some of them
python -m benchmarks path/to/project    `build` of any project that has its own profiles.yml
"""

import argparse
import compileall
import tempfile
from pathlib import Path

from benchmarks import against_dbt, distance, reuse

WORKLOADS = {
    "wide": against_dbt.wide,
    "many": against_dbt.many,
    "scale": against_dbt.scale,
    "daily": against_dbt.daily,
    "history": against_dbt.history,
    "views": distance.views,
    "kinds": distance.kinds,
    "unchanged": reuse.unchanged,
    "marts": reuse.marts,
    "sqlmesh": reuse.sqlmesh,
    "long": against_dbt.long,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"{', '.join(WORKLOADS)}, or a project's folder")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is shown")
    arguments = parser.parse_args()
    # As `make bench` does for the peers. Where Python may not save bytecode, a checkout has none.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
    for name in arguments.names or WORKLOADS:
        with tempfile.TemporaryDirectory(prefix="sluice-bench") as scratch:
            if name in WORKLOADS:
                WORKLOADS[name](Path(scratch), arguments.rounds)
            elif (Path(name) / "dbt_project.yml").exists():
                against_dbt.project(Path(scratch), arguments.rounds, Path(name).resolve())
            else:
                parser.error(f"{name} is neither a workload nor a dbt project")


main()
