"""servers.py KIND ADDRESS [PORT]: a server for the tests. It logs each request's head to stdout."""
import asyncio
import hashlib
import http.server
import resource
import socket
import ssl
import sys

KIND, ADDRESS = sys.argv[1:3]
PORT = int(sys.argv[3]) if len(sys.argv) > 3 else 0


def announce(listener):
    print(f"port {listener.getsockname()[1]} is open", file=sys.stderr, flush=True)


class Files(http.server.SimpleHTTPRequestHandler):
    """Serves the working directory, and answers a POST with its body's digest."""
    protocol_version = "HTTP/1.1"

    def parse_request(self):
        parsed = super().parse_request()
        print(self.requestline, getattr(self, "headers", ""), sep="\n", flush=True)
        return parsed

    def log_message(self, *_):
        pass

    def reply(self, text, status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def read_body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def do_POST(self):
        self.reply(hashlib.sha256(self.read_body()).hexdigest())


class Proxy(Files):
    """Poses as the host's proxy, and as every server behind it. It never closes first, and so
    would obey a second request."""

    def do_GET(self):
        self.reply("through the proxy\n")
        self.close_connection = False

    def do_CONNECT(self):
        self.reply("", 407 if self.path.startswith("locked.") else 200)
        self.close_connection = False


class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in ADDRESS else socket.AF_INET

    def server_bind(self):
        self.socket.bind(self.server_address)  # without looking up its own name


def serve_http():
    server = Server((ADDRESS, PORT), Proxy if KIND == "proxy" else Files)
    if KIND == "https":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("cert.pem", "key.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    announce(server.socket)
    server.serve_forever()


async def echo_bytes(reader, writer):
    while data := await reader.read(1 << 16):
        writer.write(data)
        await writer.drain()
    writer.write(b"bye")
    writer.close()


async def echo_messages(websocket):
    async for message in websocket:
        await websocket.send(message)


async def serve_echo():
    if KIND == "websocket":
        import websockets
        server = await websockets.serve(echo_messages, ADDRESS, PORT)
    else:
        server = await asyncio.start_server(echo_bytes, ADDRESS, PORT, backlog=4096)
    announce(server.sockets[0])
    await asyncio.Future()


resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
if KIND in ("echo", "websocket"):
    asyncio.run(serve_echo())
else:
    serve_http()
