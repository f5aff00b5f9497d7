"""The time to run `true`."""
from functools import partial
from pathlib import Path

import contenders
from measure import Bench, timed
from trees import git


def run(bench: Bench, directory: Path) -> None:
    git(directory, "init", "-q")
    prefixes = {"bubblewrap": contenders.bubblewrap_argv(directory), "cordon": ["cordon", "run"]}
    field = {name: partial(timed, *prefix, "true", cwd=directory)
             for name, prefix in prefixes.items()}
    bench.compare("launch", bench.in_turn(field, 40 * bench.rounds), "bubblewrap")
