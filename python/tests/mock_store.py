"""An object store on loopback that speaks enough of S3 and Azure Blob Storage, and fails on demand."""

import base64
import hashlib
import http.server
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

KEY_ID = "test-key-id"
SECRET = base64.b64encode(b"test-secret-value").decode()
MODIFIED = "Thu, 01 Jan 2026 00:00:00 GMT"


@dataclass
class Request:
    method: str
    key: str
    headers: object
    # The bytes of an object that it was answered with.
    sent: range = range(0)


@dataclass
class Run:
    status: int
    output: str
    message: str


class Store(http.server.ThreadingHTTPServer):
    """`interfere(request)` may wait, and may return a status and headers to answer with."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = {}
        self.tags = {}
        # The keys that are directories in Azure's hierarchical namespace.
        self.directories = set()
        self.requests = []
        self.interfere = lambda request: None
        self.honours_if_match = True
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.RLock()

    def put(self, objects):
        with self.lock:
            for key, content in objects.items():
                self.objects[key] = content
                self.tags[key] = f'"{hashlib.sha256(content).hexdigest()}"'

    def environment(self):
        """Names this server and credentials for it, so that no other host is ever asked."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AZURE_STORAGE_ENDPOINT": self.endpoint,
            "AZURE_ALLOW_HTTP": "true",
            "AZURE_STORAGE_ACCOUNT_KEY": SECRET,
        }

    def run(self, *words, **variables):
        inherited = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        environment = inherited | self.environment() | variables
        command = [sys.executable, "-m", "regcheck", *map(str, words)]
        process = subprocess.run(command, env=environment, capture_output=True, text=True)
        for credential in (KEY_ID, SECRET):
            assert credential not in process.stdout + process.stderr
        return Run(process.returncode, process.stdout, process.stderr)

    def ranges_sent(self, key):
        ranges = [request.sent for request in self.requests if request.key == key and request.sent]
        return sorted(ranges, key=lambda sent: sent.start)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        key = unquote(url.path).lstrip("/").partition("/")[2]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, key, self.headers)
        self.server.requests.append(request)
        if fault := self.server.interfere(request):
            # Real stores quote the request's credentials in their errors.
            self.answer(*fault, body=f"<Error>{KEY_ID}</Error>".encode())
        elif "list-type" in query:
            self.list_as_s3(query.get("prefix", ""))
        elif query.get("comp") == "list":
            self.list_as_azure(query.get("prefix", ""))
        elif self.command == "PUT":
            self.put(key, body)
        else:
            self.get(request)

    do_GET = do_HEAD = do_PUT = serve

    def keys_under(self, prefix):
        return sorted(key for key in list(self.server.objects) if key.startswith(prefix))

    def list_as_s3(self, prefix):
        # As on MinIO, a listing has the fractions of a second that a header lacks.
        entries = "".join(
            f"<Contents><Key>{escape(key)}</Key><Size>{len(self.server.objects[key])}</Size>"
            f"<ETag>{self.server.tags[key]}</ETag><LastModified>2026-01-01T00:00:00.250Z</LastModified></Contents>"
            for key in self.keys_under(prefix)
        )
        self.answer(200, body=f"<ListBucketResult>{entries}</ListBucketResult>".encode())

    def list_as_azure(self, prefix):
        entries = "".join(
            f"<Blob><Name>{escape(key)}</Name><Properties><Last-Modified>{MODIFIED}</Last-Modified>"
            f"<Etag>{self.server.tags[key][1:-1]}</Etag><ResourceType>{self.resource_type(key)}</ResourceType>"
            f"<Content-Length>{len(self.server.objects[key])}</Content-Length><Content-Type/></Properties></Blob>"
            for key in self.keys_under(prefix)
        )
        self.answer(200, body=f"<EnumerationResults><Blobs>{entries}</Blobs></EnumerationResults>".encode())

    def resource_type(self, key):
        return "directory" if key in self.server.directories else "file"

    def put(self, key, body):
        with self.server.lock:
            tag = self.server.tags.get(key)
            if (tag and "If-None-Match" in self.headers) or self.headers.get("If-Match", tag) != tag:
                return self.answer(412)
            self.server.put({key: body})
            self.answer(200, {"ETag": self.server.tags[key]})

    def get(self, request):
        with self.server.lock:
            content = self.server.objects.get(request.key)
            tag = self.server.tags.get(request.key)
        if content is None:
            return self.answer(404)
        if self.server.honours_if_match and self.headers.get("If-Match", tag) != tag:
            return self.answer(412)
        headers = {"ETag": tag, "Last-Modified": MODIFIED, "x-ms-resource-type": self.resource_type(request.key)}
        if "Range" not in self.headers:
            request.sent = range(len(content) if request.method == "GET" else 0)
            return self.answer(200, headers, content)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        sent = request.sent = range(int(first), min(int(last) + 1, len(content)))
        headers["Content-Range"] = f"bytes {sent.start}-{sent.stop - 1}/{len(content)}"
        self.answer(206, headers, content[sent.start : sent.stop])
