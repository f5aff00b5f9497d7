"""Servers on loopback, for the suites that need one."""
import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Union

ACCESS_KEY, SECRET_KEY = "bench", "not-a-real-secret"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(port: int, *argv: Union[str, Path]) -> Iterator[int]:
    """Runs a program until the block ends, and waits for it to listen on `port`."""
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield port
    finally:
        process.kill()
        process.wait()


@contextmanager
def minio(directory: Path) -> Iterator[int]:
    os.environ.update(MINIO_UPDATE="off", MINIO_BROWSER="off", MINIO_CALLHOME_ENABLE="off",
                      MINIO_ROOT_USER=ACCESS_KEY, MINIO_ROOT_PASSWORD=SECRET_KEY)
    port = free_port()
    with serving(port, "minio", "server", "--address", f"127.0.0.1:{port}", directory):
        yield port


@contextmanager
def delayed(upstream: int, seconds: float) -> Iterator[int]:
    """A port that reaches `upstream`, where each request arrives that much later."""
    port = free_port()
    with serving(port, sys.executable, "-B", __file__, str(port), str(upstream), str(seconds)):
        yield port


async def relay(port: int, upstream: int, seconds: float) -> None:
    async def connect(inner: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        outer, forth = await asyncio.open_connection("127.0.0.1", upstream, limit=1 << 20)
        answered = True

        async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            nonlocal answered
            while data := await source.read(1 << 20):
                starts_request, answered = answered and sink is forth, sink is back
                if starts_request:
                    await asyncio.sleep(seconds)
                sink.write(data)
                await sink.drain()
            sink.close()

        await asyncio.gather(copy(inner, forth), copy(outer, back), return_exceptions=True)

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(relay(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
