"""A mirror of PyPI and npm that wants a login. It has the versions that the file `versions` lists.

Its `humanize` and `ms` say their version. It prints its port, and ends with its input.
"""

import io
import json
import sys
import tarfile
import threading
import zipfile
from base64 import b64encode
from hashlib import sha512
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOGINS = ["Bearer hush", "Basic " + b64encode(b"ann:hush").decode()]


def wheel(version):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("humanize.py", f"def naturalsize(count): return 'from {version}'")
        for name, text in {
            "METADATA": f"Metadata-Version: 2.1\nName: humanize\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            archive.writestr(f"humanize-{version}.dist-info/{name}", text)
    return data.getvalue()


def tarball(version):
    package = {"name": "ms", "version": version, "scripts": {"postinstall": "exit 1"}}
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, text in {"package.json": json.dumps(package), "index.js": f"module.exports = () => 'from {version}'"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def files(address):
    found = {"/simple/humanize/": b""}
    releases = {}
    for minor in Path("versions").read_text().split():
        name = f"/humanize-4.{minor}-py3-none-any.whl"
        found[name] = wheel(f"4.{minor}")
        found["/simple/humanize/"] += f'<a href="{name}">{name}</a>'.encode()
        version = f"2.{minor}.0"
        name = f"/ms/-/ms-{version}.tgz"
        found[name] = tarball(version)
        integrity = "sha512-" + b64encode(sha512(found[name]).digest()).decode()
        releases[version] = {"name": "ms", "version": version, "dist": {"tarball": address + name, "integrity": integrity}}
    found["/ms"] = json.dumps({"name": "ms", "versions": releases, "dist-tags": {"latest": version}}).encode()
    return found


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        body = files(f"http://{self.headers['host']}").get(self.path)
        self.send_response(401 if self.headers["authorization"] not in LOGINS else 200 if body else 404)
        self.send_header("content-type", "text/html")
        self.end_headers()
        self.wfile.write(body or b"{}")

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
