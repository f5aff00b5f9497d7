"""The proxy: one large download, and many open connections."""
import re
import sys
from pathlib import Path

import contenders
import servers
from measure import Bench, call, expect

CONNECTIONS = 500
HOLD = f"""
import os, signal, socket, sys
proxy = ('127.0.0.1', int(os.environ['http_proxy'].split(':')[-1].strip('/')))
held = []
for _ in range({CONNECTIONS}):
    held.append(socket.create_connection(proxy))
    held[-1].sendall(b'CONNECT %s HTTP/1.1\\r\\n\\r\\n' % sys.argv[1].encode())
    assert b' 200 ' in held[-1].recv(999)
if os.fork() == 0:
    os.close(1)
    signal.pause()
"""


def run(bench: Bench, directory: Path) -> None:
    call("truncate", "-s", "1G", directory / "large")
    (directory / "hold.py").write_text(HOLD)
    port = servers.free_port()
    origin = f"127.0.0.1:{port}"
    proxied = contenders.cordon("--allow-host", origin)

    def download(contender: contenders.Contender) -> float:
        with contender(directory) as shell:
            seconds, size = shell.run(
                f"curl --noproxy '' -so /dev/null -w '%{{size_download}}\\n' http://{origin}/large")
        expect("bytes", int(size), 1 << 30)
        return seconds

    with servers.serving(port, sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d",
                         directory, str(port)):
        samples = bench.in_turn({"direct": lambda: download(contenders.native),
                                 "cordon": lambda: download(proxied)})
        bench.compare("1 GiB download", samples, "direct")
        with proxied(directory) as shell:
            shell.run(f"python3 hold.py {origin}")
            relay = call("pgrep", "-P", str(shell.process.pid), "cordon-relay").strip()
            peak = re.findall(r"VmHWM:\s+(\d+)", Path("/proc", relay, "status").read_text())[0]
        bench.figure(f"the relay with {CONNECTIONS} connections", int(peak) / 1024, "MiB")
