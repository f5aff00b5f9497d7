"""What cordon adds to an engine's own start."""
from pathlib import Path

from measure import Bench, call
from trees import SOURCE

ENGINE_ALONE = "podman run --rm --network none --volume $PWD:$PWD localhost/busybox true"
SCRIPT = f"""
TIMEFORMAT=%R
for _ in $(seq $0); do
    {{ time {ENGINE_ALONE}; time cordon run $CORDON_TEST_RUN_FLAGS true; }} 2>&1
done
"""


def run(bench: Bench, directory: Path) -> None:
    printed = call(SOURCE / "tests/container/with-engine", "podman", "bash", "-ec", SCRIPT,
                   str(4 * bench.rounds), cwd=directory)
    seconds = [float(line) for line in printed.split()]
    samples = {"podman": seconds[::2], "cordon": seconds[1::2]}
    bench.compare("true in a container", samples, "podman")
