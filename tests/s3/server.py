"""An S3 server on loopback that fails on demand.

Usage: server.py DIRECTORY [UPSTREAM-PORT]

It keeps each object as a file in DIRECTORY/objects, named by its quoted key, or passes requests on
to a real server. With cert.pem in DIRECTORY it speaks TLS. It prints each request, and reads the
file DIRECTORY/faults for each. A line there is "ACTION FIRST-LAST PATTERN": the action applies to
those, counted from 1, of the requests whose "METHOD TARGET" matches. A directory named crowd-N
lists N objects that take no room: each is a GiB of zeros, named by its number.

Some actions make it behave as a provider does, by that one's documentation: ceph, aliyun, google,
r2, locked (Object Lock), archived and opaque (ETags as under SSE-KMS). It also hands out keys that
last four seconds, as STS does at / and a container's agent at /keys, and refuses them afterwards.
"""

import base64
import collections
import email.utils
import gzip
import hashlib
import http.client
import http.server
import json
import mmap
import pathlib
import re
import ssl
import sys
import threading
import time
import urllib.parse
from xml.sax.saxutils import escape

ROOT = pathlib.Path(sys.argv[1])
UPSTREAM = int(sys.argv[2]) if len(sys.argv) > 2 else None
LOCK = threading.Lock()
SEEN = collections.Counter()
UPLOADS = {}
METADATA = collections.defaultdict(dict)
KEPT = re.compile("content-(type|encoding)|x-amz-(meta-.*|tagging|storage-class|server-side.*)")
ZEROS = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE, mmap.PROT_READ)


def file_of(key):
    return ROOT / "objects" / urllib.parse.quote(key, safe="")[:255]


def etag(data):
    salt = b"opaque" if "opaque" in (ROOT / "faults").read_text() else b""
    return f'"{hashlib.md5(data + salt).hexdigest()}"'


def contents(key, size, tag):
    return xml("Contents", Key=urllib.parse.quote_plus(key), Size=size, ETag=tag,
               LastModified="2026-01-01T00:00:00.000Z")


def xml(tag, *children, **fields):
    inner = "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields.items())
    return f"<{tag}>{inner}{''.join(children)}</{tag}>"


def reply(status, body="", **headers):
    return status, headers, body.encode() if isinstance(body, str) else body


def error(status, code, **headers):
    return reply(status, xml("Error", Code=code, Message=code), **headers)


def faults_for(request):
    actions = set()
    for line in (ROOT / "faults").read_text().splitlines():
        action, span, pattern = line.split(" ", 2)
        first, last = map(int, span.split("-"))
        if re.search(pattern, request):
            SEEN[line] += 1
            if first <= SEEN[line] <= last:
                actions.add(action)
    return actions


class Crowd:
    def __init__(self, prefix, size):
        self.entry, self.size = contents(prefix + "NAME", len(ZEROS), '"zeros"'), size

    def __len__(self):
        return self.size

    def __getitem__(self, span):
        return [self.entry.replace("NAME", f"{number:07}") for number in range(self.size)[span]]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def entries(self):
        prefix = self.query.get("prefix", "")
        if crowd := re.search(r"/crowd-(\d+)/$", prefix):
            return Crowd(prefix, int(crowd[1]))
        found = {}
        for path in (ROOT / "objects").iterdir():
            key = urllib.parse.unquote(path.name)
            if not key.startswith(prefix):
                continue
            head, slash, _ = key[len(prefix):].partition("/")
            if slash and "delimiter" in self.query:
                name = prefix + head + "/"
                found[name] = xml("CommonPrefixes", Prefix=urllib.parse.quote_plus(name))
            else:
                data = path.read_bytes()
                found[key] = contents(key, len(data), etag(data))
        return [found[key] for key in sorted(found)]

    def list_objects(self):
        entries = self.entries()
        start, turn = map(int, self.query.get("continuation-token", "0 0").split())
        size = int(self.query.get("max-keys", 1000))
        end = start + (turn % 2 if "short" in self.actions else size)
        return reply(200, xml("ListBucketResult", *entries[start:end], EncodingType="url",
                              IsTruncated=str(end < len(entries)).lower(),
                              NextContinuationToken=f"{end} {turn + 1}"))

    def metadata(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        return {name: value for name, value in headers.items() if KEPT.fullmatch(name)}

    def read(self, data, tag, **headers):
        headers.update({"ETag": tag, "Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"})
        if headers.get("content-encoding") == "gzip" and self.actions & {"google", "r2"}:
            if "google" in self.actions:
                headers["x-goog-stored-content-encoding"] = "gzip"
                headers["x-goog-stored-content-length"] = len(data)
            if "accept-encoding" not in self.headers:
                del headers["content-encoding"]
                headers.update({"ETag": "W/" + tag} if "r2" in self.actions else {})
                return reply(200, gzip.decompress(data), **headers)
        if "range" not in self.headers:
            return reply(200, data, **headers)
        first, last = map(int, self.headers["range"][len("bytes="):].split("-"))
        headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
        return reply(206, data[first:last + 1], **headers)

    def multipart(self, path):
        if "uploads" in self.query:
            name = str(time.time_ns())
            UPLOADS[name] = {}
            METADATA[name] = self.metadata()
            return reply(200, xml("InitiateMultipartUploadResult", UploadId=name))
        if self.query["uploadId"] not in UPLOADS:
            return error(404, "NoSuchUpload")
        if self.command == "PUT":
            UPLOADS[self.query["uploadId"]][int(self.query["partNumber"])] = self.body
            return reply(200, ETag=etag(self.body))
        parts = UPLOADS.pop(self.query["uploadId"])
        if self.command == "DELETE":
            return reply(204)
        METADATA[path] = METADATA[self.query["uploadId"]]
        path.write_bytes(b"".join(parts[number] for number in sorted(parts)))
        return reply(200, xml("CompleteMultipartUploadResult", ETag=etag(path.read_bytes())))

    def write(self, path):
        source = self.headers["x-amz-copy-source"]
        if source:
            key = urllib.parse.unquote(source).lstrip("/").partition("/")[2]
            self.body = file_of(key).read_bytes()
        path.write_bytes(self.body)
        METADATA[path] = self.metadata()
        result = xml("CopyObjectResult", ETag=etag(self.body)) if source else ""
        return reply(200, result, ETag=etag(self.body))

    def tags(self, path):
        pairs = urllib.parse.parse_qsl(METADATA[path].get("x-amz-tagging", ""))
        tags = (xml("Tag", Key=key, Value=value) for key, value in pairs)
        return reply(200, xml("Tagging", xml("TagSet", *tags)))

    def hand_out_keys(self):
        end = int(time.time()) + 4
        keys = {"AccessKeyId": "a", "SecretAccessKey": "b",
                "Expiration": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(end))}
        if self.command == "GET":
            print("authorized by", self.headers["authorization"], flush=True)
            return reply(200, json.dumps({**keys, "Token": f"until-{end}"}))
        print("asked with", self.body.decode(), flush=True)
        action = urllib.parse.parse_qs(self.body.decode())["Action"][0]
        given = xml("Credentials", **keys, SessionToken=f"until-{end}")
        return reply(200, xml(action + "Response", xml(action + "Result", given)))

    def breaks_condition(self, held):
        wanted = self.headers["if-match"]
        if self.actions & {"careless", "google"}:
            return False
        if wanted and "ceph" in self.actions:
            wanted = f'"{wanted}"'
        return (wanted and wanted != held) or (held and self.headers["if-none-match"])

    def answer(self):
        url = urllib.parse.urlsplit(self.path)
        self.query = dict(urllib.parse.parse_qsl(url.query, keep_blank_values=True))
        key = urllib.parse.unquote(url.path).lstrip("/").partition("/")[2]
        if url.path in ("/", "/keys"):
            return self.hand_out_keys()
        if not key:
            return self.list_objects()
        if re.search(r"/crowd-\d+/\d+$", key):
            return self.read(ZEROS, '"zeros"')
        path = file_of(key)
        if "replace" in self.actions:
            path.write_bytes(b"N" * path.stat().st_size)
        data = path.read_bytes() if path.exists() else None
        held = data is not None and etag(data)
        if "tagging" in self.query:
            return self.tags(path)
        if self.breaks_condition(held):
            return error(412, "PreconditionFailed")
        if "uploads" in self.query or "uploadId" in self.query:
            return self.multipart(path)
        if self.command == "PUT":
            return self.write(path)
        if self.command == "DELETE":
            path.unlink(missing_ok=True)
            return reply(204)
        return self.read(data, held, **METADATA[path]) if held else error(404, "NoSuchKey")

    def forward(self):
        upstream = http.client.HTTPConnection("127.0.0.1", UPSTREAM)
        upstream.request(self.command, self.path, self.body, dict(self.headers))
        answer = upstream.getresponse()
        return answer.status, dict(answer.getheaders()), answer.read()

    def providers_refusal(self):
        has_condition = self.headers["if-match"] or self.headers["if-none-match"]
        has_tags = "tagging" in self.path or any("tagging" in name for name in self.headers)
        if ("aliyun" in self.actions and has_condition) or ("r2" in self.actions and has_tags):
            return error(501, "NotImplemented")
        if "untagged" in self.actions and self.headers["x-amz-tagging"]:
            return error(403, "AccessDenied")
        if "archived" in self.actions and self.command == "GET":
            return error(403, "InvalidObjectState")
        if "locked" in self.actions and self.command == "PUT" and (
            base64.b64decode(self.headers["content-md5"] or "") != hashlib.md5(self.body).digest()
        ):
            return reply(400, xml("Error", Code="InvalidRequest",
                                  Message="Object Lock needs Content-MD5 or a checksum"))
        return None

    def refusal(self):
        token = re.fullmatch(r"until-(\d+)", self.headers["x-amz-security-token"] or "")
        if token and int(token[1]) <= time.time():
            return error(400, "ExpiredToken")
        if self.actions and (refusal := self.providers_refusal()):
            return refusal
        if "moved" in self.actions and "/eu-west-2/" not in self.headers["authorization"]:
            return error(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-2"})
        if "skewed" in self.actions and not self.headers["x-amz-date"].startswith("2033"):
            return error(403, "RequestTimeTooSkewed", Date=email.utils.formatdate(2e9, usegmt=True))
        replies = {
            "503": lambda: error(503, "SlowDown"),
            "403": lambda: error(403, "AccessDenied"),
            "412": lambda: error(412, "PreconditionFailed"),
            "error200": lambda: error(200, "InternalError"),
            "garbage": lambda: reply(200, "<ListBucketResult><Contents>"),
            "huge": lambda: reply(200, xml("ListBucketResult", " " * (9 << 20))),
            "deep": lambda: reply(200, "<ListBucketResult>" + "<a>" * 17),
            "wide": lambda: reply(200, xml("ListBucketResult", "<a/>" * 100000)),
            "endless": lambda: reply(200, xml("ListBucketResult", IsTruncated="true",
                                              NextContinuationToken=time.time_ns())),
            "discard": lambda: reply(200, ETag='"part"'),
        }
        return next((replies[action]() for action in self.actions if action in replies), None)

    def hang(self, action):
        if action in self.actions:
            print("hanging", flush=True)
            self.rfile.read(1)
            raise ConnectionError

    def handle_request(self):
        length = int(self.headers.get("content-length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            raise ConnectionError
        with LOCK:
            print(self.command, self.path, self.headers["x-amz-security-token"] or "", flush=True)
            self.actions = faults_for(f"{self.command} {self.path}")
            if "ranges" in self.actions:
                print("range", self.headers["range"], flush=True)
        self.hang("stall")
        with LOCK:
            status, headers, body = self.refusal() or (self.forward if UPSTREAM else self.answer)()
        if "lengthen" in self.actions:  # a file's name cannot be that long
            body = body.replace(b"LONG", b"0" * 250)
        self.hang("mute")
        if "overtaken" in self.actions:  # the answer is lost, and another writer comes
            file_of(urllib.parse.unquote(self.path).split("/", 2)[2]).write_text("theirs")
        if self.actions & {"drop", "overtaken"}:
            raise ConnectionError
        self.send_response_only(status)
        headers.pop("Transfer-Encoding", None)
        if "google" in self.actions:
            headers["X-GUploader-UploadID"] = "1"
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = "cut" in self.actions
        if self.command != "HEAD":
            self.wfile.write(body[:len(body) // 2] if self.close_connection else body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        self.socket.bind(self.server_address)  # without looking up its own name

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, address)


server = Server(("127.0.0.1", 0), Handler)
if (ROOT / "cert.pem").exists():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ROOT / "cert.pem", ROOT / "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"port {server.socket.getsockname()[1]} is open", file=sys.stderr, flush=True)
server.serve_forever()
