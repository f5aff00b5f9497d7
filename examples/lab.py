"""Drives a named sandbox through cordon's commands and their JSON."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any


class CordonError(Exception):
    """A failure of cordon itself. `code` is stable; the message is for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def cordon(command: str, *words: str, stdin: bytes = b"") -> Any:
    done = subprocess.run(
        ["cordon", command, "--json", *words], input=stdin, stdout=subprocess.PIPE, check=False
    )
    result = json.loads(done.stdout)
    if "error" in result:
        raise CordonError(**result["error"])
    return result


class Lab:
    """One user's sandbox. Names and paths follow "--", so that none is taken for an option."""

    def __init__(self, name: str, *options: str) -> None:
        self.name = name
        cordon("start", *options, "--", name)

    def run(self, *argv: str, timeout: str = "30s") -> Any:
        return cordon("exec", "--timeout", timeout, "--", self.name, *argv)

    def write(self, path: str, content: bytes) -> None:
        cordon("put", "--", self.name, "-", path, stdin=content)

    def download(self, path: str, local: str) -> None:
        cordon("get", "--", self.name, path, local)

    def files(self) -> list[str]:
        entries = cordon("ls", "--recursive", "--", self.name)["entries"]
        return [entry["path"] for entry in entries if entry["type"] == "file"]

    def destroy(self) -> None:
        cordon("destroy", "--force", "--", self.name)


PROGRAM = b"""
import statistics
with open("data/numbers.txt") as numbers, open("mean.txt", "w") as mean:
    print(statistics.fmean(map(float, numbers)), file=mean)
"""


def main() -> None:
    lab = Lab(f"example-{os.getpid()}", "--ttl", "10m")
    try:
        lab.write("data/numbers.txt", b"1\n2\n3\n")
        lab.write("mean.py", PROGRAM)
        lab.run("python3", "mean.py")
        with tempfile.TemporaryDirectory() as downloads:
            lab.download("mean.txt", downloads)
            print("mean:", Path(downloads, "mean.txt").read_text().strip())
        print("files:", ", ".join(lab.files()))
        try:
            lab.write("../outside", b"")
        except CordonError as error:
            print("refused:", error.code)
        print("timed out:", lab.run("sleep", "60", timeout="100ms")["timed_out"])
    finally:
        lab.destroy()


if __name__ == "__main__":
    main()
