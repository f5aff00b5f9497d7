"""Timing in turn, and the report. A suite is a module with run(bench, directory)."""
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Mapping, Optional, TypeVar, Union

TIMEOUT_SECONDS = 900
Samples = dict[str, list[float]]
Result = TypeVar("Result")


def call(*argv: Union[str, Path], cwd: Optional[Path] = None) -> str:
    """Returns what the command printed. A failure ends the benchmark."""
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=TIMEOUT_SECONDS, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{argv} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def timed(*argv: Union[str, Path], cwd: Optional[Path] = None) -> float:
    started = time.perf_counter()
    call(*argv, cwd=cwd)
    return time.perf_counter() - started


def expect(what: str, found: object, wanted: object) -> None:
    """A contender that did not do the work gets no time."""
    if found != wanted:
        raise SystemExit(f"{what}: found {found!r}, not {wanted!r}")


@dataclass
class Row:
    work: str
    samples: Samples
    baseline: str
    charted: bool

    def ratio(self, contender: str) -> float:
        return (statistics.median(self.samples[contender])
                / statistics.median(self.samples[self.baseline]))


@dataclass
class Bench:
    rounds: int
    alone: bool  # leave out the peers that no target names
    only: str
    rows: list[Row] = field(default_factory=list)

    def wants(self, work: str) -> bool:
        return self.only in work

    def in_turn(self, contenders: Mapping[str, Callable[[], Result]],
                rounds: int = 0) -> dict[str, list[Result]]:
        """Each round starts with the next contender, so that drift favours none."""
        results: dict[str, list[Result]] = {name: [] for name in contenders}
        names = list(contenders)
        for number in range(rounds or self.rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                results[name].append(contenders[name]())
        return results

    def compare(self, work: str, samples: Samples, baseline: str, note: str = "",
                charted: bool = False) -> None:
        """Reports seconds: each median, its range, and its ratio to the baseline's."""
        row = Row(work, samples, baseline, charted)
        self.rows.append(row)
        print(work + (f"  [{note}]" if note else ""))
        for name, times in samples.items():
            print(f"    {name:20} {statistics.median(times) * 1000:9.1f} ms"
                  f"  ({min(times) * 1000:.1f} to {max(times) * 1000:.1f})"
                  f"  {row.ratio(name):.2f}x", flush=True)

    def figure(self, what: str, value: float, unit: str) -> None:
        print(f"{what}: {value:.1f} {unit}", flush=True)
