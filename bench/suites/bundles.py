"""A zip of some 8,000 files: mounted and searched, launched from the cache, and ten times over."""
import shutil
import time
import zipfile
from functools import partial
from pathlib import Path

import contenders
import trees
from measure import Bench, call, expect, timed

GREP = "grep -rc 'func main' . | wc -l"


def drop_cache() -> None:
    shutil.rmtree(Path.home() / ".cache/cordon", ignore_errors=True)


def first_grep(bench: Bench, archive: Path, work: Path, count: int) -> None:
    def with_cordon() -> float:
        drop_cache()
        started = time.perf_counter()
        printed = call("cordon", "run", "--bundle", f"b={archive}", "sh", "-c",
                       f"cd /cordon/bundles/b && {GREP}", cwd=work)
        expect("cordon", int(printed), count)
        return time.perf_counter() - started

    def with_fuse_zip() -> float:
        started = time.perf_counter()
        with contenders.mounted("fuse-zip", "-r", str(archive)) as point:
            expect("fuse-zip", int(call("sh", "-c", GREP, cwd=point)), count)
            return time.perf_counter() - started

    samples = bench.in_turn({"fuse-zip": with_fuse_zip, "cordon": with_cordon})
    bench.compare(f"first mount and grep -r, {count:,} files", samples, "fuse-zip")


def cached_launch(bench: Bench, archive: Path, work: Path) -> None:
    field = {"no bundle": partial(timed, "cordon", "run", "true", cwd=work),
             "cached bundle": partial(timed, "cordon", "run", "--bundle", f"b={archive}", "true",
                                      cwd=work)}
    bench.compare("launch", bench.in_turn(field, 20 * bench.rounds), "no bundle")


def many_members(bench: Bench, directory: Path, work: Path) -> None:
    def unpack(archive: Path) -> float:
        drop_cache()
        return timed("cordon", "run", "--bundle", f"b={archive}", "true", cwd=work)

    field = {}
    for count in (20_000, 200_000):
        archive = directory / f"{count}.zip"
        with zipfile.ZipFile(archive, "w") as out:
            for number in range(count):
                out.writestr(f"d{number // 100}/f{number}", str(number))
        field[f"{count:,} members"] = partial(unpack, archive)
    bench.compare("unpacking", bench.in_turn(field), "20,000 members")


def unpacking_memory(bench: Bench, archive: Path, work: Path) -> None:
    drop_cache()
    call("time", "-f", "%M", "-o", "peak", "cordon", "run", "--bundle", f"b={archive}", "true",
         cwd=work)
    bench.figure("largest process while unpacking", int((work / "peak").read_text()) / 1024, "MiB")


def run(bench: Bench, directory: Path) -> None:
    tree, work, archive = directory / "tree", directory / "work", directory / "go.zip"
    work.mkdir()
    trees.copy_go("src", tree)
    call("zip", "-qr", archive, ".", cwd=tree)
    first_grep(bench, archive, work, sum(path.is_file() for path in tree.rglob("*")))
    cached_launch(bench, archive, work)
    unpacking_memory(bench, archive, work)
    many_members(bench, directory, work)
