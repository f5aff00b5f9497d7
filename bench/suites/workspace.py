"""Daily work on a real git tree, natively, in cordon and under its peers."""
import json
import os
import shutil
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import contenders
import trees
from contenders import Contender
from measure import Bench, call, expect


@dataclass
class Step:
    work: str
    script: str
    check: str = "true"  # not timed; with the script, it prints the same under every contender
    repeats: int = 1  # the median counts


@dataclass
class Session:
    """Steps that share one fresh mount."""
    steps: list[Step]
    pause: float = 0
    undo: str = "true"  # run on the host


STATUS = "git status --porcelain"
GREP = "grep -r --exclude-dir=.git --exclude-dir=extra -c 'func main' . | wc -l"
COUNT = "find extra/out -type f | wc -l"
NPM = ("mkdir extra/out && cp extra/package.json extra/out && (cd extra/out && "
       "npm install --offline --no-audit --no-fund --silent --cache /tmp/npm.$$)")
CLEAN = "rm -rf extra/out /tmp/npm.*"
SESSIONS = [
    Session([Step("first git status, after 2 s", STATUS),
             Step("repeated git status", STATUS, repeats=9)], pause=2),
    Session([Step("first git status, no pause", STATUS)]),
    Session([Step("first grep -r, after 2 s", GREP)], pause=2),
    Session([Step("first grep -r, no pause", GREP), Step("repeated grep -r", GREP, repeats=5)]),
    Session([Step("compile", "mkdir extra/out && (cd extra/out && "
                  "gcc -O2 -c -D_GNU_SOURCE -I../../c ../../c/constraints/*.c)", COUNT)], 2, CLEAN),
    Session([Step("untar", "mkdir extra/out && tar -C extra/out -xf extra/tree.tar", COUNT),
             Step("rm -rf", "rm -rf extra/out", "ls extra")], 2, CLEAN),
    Session([Step("git checkout", "git checkout -q other && git checkout -q main", STATUS)], 2),
    Session([Step("npm install, offline", NPM, COUNT)], 2, CLEAN),
    Session([Step("1 GiB write", "dd if=/dev/zero of=extra/out bs=1M count=1024 status=none",
                  "stat -c %s extra/out")], 2, CLEAN),
    Session([Step("1 GiB first read", "dd if=extra/large of=/dev/null bs=1M 2>&1 | head -n 1")], 2),
]


def make_npm_packages(extra: Path, staging: Path) -> None:
    dependencies = {}
    for name in ("crypto", "encoding", "go", "internal", "math", "net", "os", "runtime"):
        package = staging / name / "package"
        trees.copy_go(f"src/{name}", package)
        manifest = {"name": f"go-{name}", "version": "1.0.0"}
        (package / "package.json").write_text(json.dumps(manifest))
        call("tar", "-C", package.parent, "-czf", extra / f"{name}.tgz", "package")
        dependencies[f"go-{name}"] = f"file:../{name}.tgz"
    (extra / "package.json").write_text(json.dumps({"dependencies": dependencies}))
    shutil.rmtree(staging)


def prepare(directory: Path) -> Path:
    tree = directory / "tree"
    trees.make_repository(tree)
    extra = tree / "extra"
    extra.mkdir()
    trees.git(tree, "archive", "-o", "extra/tree.tar", "main")
    make_npm_packages(extra, directory / "npm")
    with open(extra / "large", "wb") as large:
        large.writelines([os.urandom(1 << 20)] * 1024)
    print(len(trees.git(tree, "ls-files").splitlines()), "tracked files")
    return tree


@dataclass
class Outcome:
    seconds: list[float]
    printed: list[str]
    server: str


def play(session: Session, contender: Contender, tree: Path) -> Outcome:
    time.sleep(1)  # git reads again what is as new as its index
    trees.git(tree, "status")
    call("sync", "-f", tree)
    outcome = Outcome([], [], "")
    with contender(tree) as shell:
        time.sleep(session.pause)
        for step in session.steps:
            runs = sorted(shell.run(step.script) for _ in range(step.repeats))
            seconds, printed = runs[len(runs) // 2]
            outcome.seconds.append(seconds)
            outcome.printed.append(printed + shell.run(step.check)[1])
    outcome.server = shell.server_report()
    call("sh", "-c", session.undo, cwd=tree)
    return outcome


def compare(bench: Bench, session: Session, field: dict[str, Contender], tree: Path) -> None:
    """The first of the field is the baseline."""
    if not any(bench.wants(step.work) for step in session.steps):
        return
    baseline = next(iter(field))
    outcomes = bench.in_turn({name: partial(play, session, contender, tree)
                              for name, contender in field.items()})
    for name, rounds in outcomes.items():
        for outcome in rounds:
            expect(name, outcome.printed, outcomes[baseline][0].printed)
    for place, step in enumerate(session.steps):
        samples = {name: [outcome.seconds[place] for outcome in rounds]
                   for name, rounds in outcomes.items()}
        bench.compare(step.work, samples, baseline, charted=baseline == "native")
    print(f"    cordon's server, with its walk: {outcomes['cordon'][-1].server}")


def run(bench: Bench, directory: Path) -> None:
    tree = prepare(directory)
    field: dict[str, Contender] = {"native": contenders.native, "cordon": contenders.cordon()}
    if not bench.alone:
        field |= {"bindfs": contenders.bindfs, "fuse-overlayfs": contenders.fuse_overlayfs,
                  "bubblewrap": contenders.bubblewrap}
    for session in SESSIONS:
        compare(bench, session, field, tree)
