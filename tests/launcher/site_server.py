"""site_server.py CERT KEY PID: for a private network namespace.

Resolves every name to loopback and serves one HTTPS page there. Returns once it listens, and
serves until the process PID ends.
"""
import http.server
import os
import select
import socket
import ssl
import struct
import sys


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "6")
        self.end_headers()
        self.wfile.write(b"hello\n")


def answer(query):
    question = query[12:query.index(b"\0", 12) + 5]
    wants_ipv4 = question[-4:-2] == b"\0\1"
    record = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton("127.0.0.1")
    header = query[:2] + struct.pack("!5H", 0x8180, 1, wants_ipv4, 0, 0)
    return header + question + (record if wants_ipv4 else b"")


names = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
names.bind(("127.0.0.53", 53))
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(sys.argv[1], sys.argv[2])
web = tls.wrap_socket(socket.create_server(("127.0.0.1", 443)), server_side=True)
owner = os.pidfd_open(int(sys.argv[3]))
if os.fork():
    sys.exit()
while owner not in (ready := select.select([names, web, owner], [], [])[0]):
    if names in ready:
        query, client = names.recvfrom(512)
        names.sendto(answer(query), client)
    if web in ready:
        Page(*web.accept(), None)
