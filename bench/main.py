"""Runs the suites in bench/suites. Start it through bench/run."""
import argparse
import importlib
import os
import tempfile
from pathlib import Path

import chart
from measure import Bench

CHART_DESCRIPTOR = 3


def main() -> None:
    known = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("*.py"))
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--only", default="")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    options = parser.parse_args()
    for name in set(options.suites) - set(known):
        parser.error(f"no suite {name}; there are {', '.join(known)}")

    bench = Bench(options.rounds, options.alone, options.only)
    for name in options.suites or known:
        print(f"\n## {name}", flush=True)
        with tempfile.TemporaryDirectory() as directory:
            importlib.import_module(f"suites.{name}").run(bench, Path(directory))
    with os.fdopen(CHART_DESCRIPTOR, "w") as out:
        out.write(chart.draw([row for row in bench.rows if row.charted]))


main()
