"""A stand-in for the Hub on loopback, for the real `huggingface_hub` client."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN, READ_TOKEN = "hf_writeTokenForTests", "hf_readTokenForTests"
DROP = "drop"


@contextmanager
def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status, content=b"", **headers):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(content)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def reply_with_range(self, content, **headers):
        if match := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start, end = int(match[1]), min(int(match[2] or len(content)), len(content) - 1)
            return self.reply(
                206, content[start : end + 1], Content_Range=f"bytes {start}-{end}/{len(content)}", **headers
            )
        return self.reply(200, content, **headers)


def is_large(name):
    return name.endswith((".parquet", ".png", ".tar", ".mp4", ".db"))


def object_id(name, content):
    if is_large(name):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@dataclass
class Repository:
    private: bool = True
    gated: bool | str = False
    commits: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)

    def commit(self, files):
        sha = hashlib.sha1(repr((len(self.commits), files)).encode()).hexdigest()
        self.commits[sha] = files
        return sha

    def resolve(self, revision):
        return list(self.commits)[-1] if revision == "main" else self.tags.get(revision, revision)

    @property
    def files(self):
        return self.commits[self.resolve("main")]


@dataclass
class Hub:
    url: str = ""
    repos: dict = field(default_factory=dict)
    blobs: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    before: list = field(default_factory=list)
    """Faults, each used once: a pattern for "METHOD path", and a status, DROP or a function."""
    after: list = field(default_factory=list)
    """The same, but the request takes effect first."""

    def add_repo(self, name, files=None, private=True):
        self.repos[name] = Repository(private)
        self.repos[name].commit({".gitattributes": b"*.parquet filter=lfs\n"} | (files or {}))
        return self.repos[name]

    def count(self, pattern):
        return sum(bool(re.search(pattern, request)) for request in self.requests)


class HubHandler(QuietHandler):
    hub: Hub

    def handle_request(self):
        address = urlsplit(self.path)
        line, self.query, self.content = f"{self.command} {unquote(address.path)}", parse_qs(address.query), self.body()
        self.hub.requests.append(line)
        fault = self.take(self.hub.before, line)
        if callable(fault):
            fault = fault()
        elif not fault and (fault := self.take(self.hub.after, line)):
            self.reply = lambda *arguments, **headers: None
            self.route(line)
            del self.reply
        if fault and fault != DROP:
            self.reply(fault, {"error": "injected"}, Retry_After=0)
        elif not fault:
            self.route(line)

    do_GET = do_HEAD = do_POST = do_PUT = handle_request

    @staticmethod
    def take(faults, line):
        index = next((index for index, (pattern, _) in enumerate(faults) if re.search(pattern, line)), None)
        return None if index is None else faults.pop(index)[1]

    def missing(self, code):
        self.reply(404, {"error": code}, X_Error_Code=code, X_Repo_Commit="0" * 40)

    def route(self, line):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if line.startswith("PUT /blobs/"):
            self.hub.blobs[hashlib.sha256(self.content).hexdigest()] = self.content
            return self.reply(200)
        if token not in (TOKEN, READ_TOKEN):
            return self.reply(401, {"error": "Invalid credentials in Authorization header"})
        if line == "POST /api/validate-yaml":
            return self.reply(200, {})
        if self.command in ("POST", "PUT") and token != TOKEN and "paths-info" not in line:
            return self.reply(403, {"error": "Forbidden"})
        if line == "POST /api/repos/create":
            asked = json.loads(self.content)
            name = f"{asked['organization']}/{asked['name']}"
            if not (known := name in self.hub.repos):
                self.hub.add_repo(name, private=asked.get("private") or asked.get("visibility") == "private")
            return self.reply(409 if known else 200, {"url": f"{self.hub.url}/datasets/{name}"})
        match = re.fullmatch(r"\w+ (?:/api)?/datasets/([^/]+/[^/]+?)(?:\.git)?(?:/([\w-]+)(?:/([^/]+))?/?(.*))?", line)
        if not match or match[1] not in self.hub.repos:
            return self.missing("RepoNotFound")
        self.name, self.repo, action = match[1], self.hub.repos[match[1]], (match[2] or "revision").replace("-", "_")
        self.sha = self.repo.resolve("main" if action == "info" else match[3] or "main")
        if self.sha not in self.repo.commits:
            return self.missing("RevisionNotFound")
        self.files = self.repo.commits[self.sha]
        return getattr(self, f"on_{action}")(match[4])

    def on_revision(self, _):
        siblings = [{"rfilename": name} for name in self.files]
        about = {"id": self.name, "sha": self.sha, "private": self.repo.private, "gated": self.repo.gated}
        self.reply(200, about | {"siblings": siblings})

    def entry(self, name):
        if name not in self.files:
            return {"type": "directory", "path": name, "oid": "0" * 40}
        size, oid = len(self.files[name]), object_id(name, self.files[name])
        large = {"lfs": {"oid": oid, "size": size, "pointerSize": 130}} if is_large(name) else {}
        return {"type": "file", "path": name, "size": size, "oid": oid[:40]} | large

    def paths(self):
        return sorted({"/".join(n.split("/")[:depth]) for n in self.files for depth in range(1, n.count("/") + 2)})

    def on_tree(self, folder):
        deep, prefix = self.query.get("recursive", [""])[0].lower() == "true", f"{folder}/" if folder else ""
        names = [n for n in self.paths() if n.startswith(prefix) and (deep or "/" not in n.removeprefix(prefix))]
        return self.reply(200, [self.entry(name) for name in names]) if names else self.missing("EntryNotFound")

    def on_paths_info(self, _):
        self.reply(200, [self.entry(n) for n in parse_qs(self.content.decode())["paths"] if n in self.paths()])

    def on_resolve(self, name):
        if name not in self.files:
            return self.missing("EntryNotFound")
        return self.reply_with_range(
            self.files[name], ETag=f'"{object_id(name, self.files[name])}"', X_Repo_Commit=self.sha
        )

    def on_settings(self, _):
        asked = json.loads(self.content)
        self.repo.gated = asked.get("gated", self.repo.gated)
        self.repo.private = asked.get("private", self.repo.private) and asked.get("visibility") != "public"
        self.reply(200, {})

    def on_preupload(self, _):
        names = [file["path"] for file in json.loads(self.content)["files"]]
        modes = [{"path": n, "uploadMode": "lfs" if is_large(n) else "regular", "shouldIgnore": False} for n in names]
        self.reply(200, {"files": modes})

    def on_info(self, _):
        objects = json.loads(self.content)["objects"]
        for item in (item for item in objects if item["oid"] not in self.hub.blobs):
            item["actions"] = {"upload": {"href": f"{self.hub.url}/blobs/{item['oid']}"}}
        self.reply(200, {"transfer": "basic", "objects": objects})

    def on_commit(self, _):
        header, *changes = map(json.loads, self.content.splitlines())
        if header["value"].get("parentCommit", self.sha) != self.sha:
            return self.reply(412, {"error": "A commit has happened since."})
        files = dict(self.files)
        for change in changes:
            value = change["value"]
            if change["key"] == "deletedFile":
                del files[value["path"]]
            else:
                files[value["path"]] = (
                    self.hub.blobs[value["oid"]] if "oid" in value else base64.b64decode(value["content"])
                )
        sha = self.repo.commit(files)
        return self.reply(200, {"commitOid": sha, "commitUrl": f"{self.hub.url}/datasets/{self.name}/commit/{sha}"})

    def on_tag(self, _):
        tag = json.loads(self.content)["tag"]
        status = 409 if tag in self.repo.tags else 200
        self.repo.tags.setdefault(tag, self.sha)
        self.reply(status, {})


@contextmanager
def running_hub():
    hub = Hub()
    with serving(type("Handler", (HubHandler,), {"hub": hub})) as hub.url:
        yield hub
