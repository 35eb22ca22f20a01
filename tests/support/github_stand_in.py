"""GitHub's REST API for one repository, on loopback.

What it takes and what it gives are checked against githubkit's models, which are generated from GitHub's OpenAPI
description. Required fields that no test cares about are filled in from the same models.
"""

import json
import re
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from githubkit_schemas.v2026_03_10 import models

from threadkeep.workspace import GitHub

TOKEN = "made-up-token-0123456789"
ANN = {"login": "ann"}
_BLANKS = {"string": "", "integer": 1, "number": 1, "boolean": False, "array": [], "null": None}


def conforming(model, fields):
    schema = _schema_of(model)
    value = _filled(schema, schema.get("$defs", {}), fields)
    model.model_validate_json(json.dumps(value), strict=True)
    return value


@cache
def _schema_of(model):
    return model.model_json_schema()


def _filled(schema, definitions, given=None):
    if "$ref" in schema:
        return _filled(definitions[schema["$ref"].rpartition("/")[2]], definitions, given)
    if given is not None and not isinstance(given, dict):
        return given
    if options := schema.get("anyOf"):
        is_null = given is None and {"type": "null"} in options
        return None if is_null else _filled(next(o for o in options if not given or "$ref" in o), definitions, given)
    if "enum" in schema or "const" in schema:
        return schema.get("enum", [schema.get("const")])[0]
    if schema.get("type") == "object":
        names = [*schema.get("required", []), *(given or {})]  # a field that GitHub does not have is a KeyError
        return {name: _filled(schema["properties"][name], definitions, (given or {}).get(name)) for name in names}
    return "2026-01-01T00:00:00Z" if schema.get("format") == "date-time" else _BLANKS[schema.get("type", "null")]


class GitHubStandIn(ThreadingHTTPServer):
    """Numbers 1 to 31 are pull requests, and 32 is an issue."""

    def __init__(self, title="Round totals", body="Rounds them.", files=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.github = GitHub("ann/shop", TOKEN, self.url)
        self.title, self.body = title, body
        self.files = files or [
            {"filename": "shop/prices.py", "patch": "@@ -2 +2 @@\n-old\n+new"},
            {"filename": "a.png"},
        ]
        self.requests, self.posts = [], []
        self.failure = None
        """A status, a message and headers, to answer every request with."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, method, path, sent):
        """The model of the answer, and its fields or a list of them."""
        number = int(found[0]) if (found := re.search(r"\d+", path)) else 0
        head = {"number": number, "title": self.title, "state": "open", "user": ANN, "body": self.body}
        pull = {"pull_request": {"url": "pull"}}
        match method, re.sub(r"\d+", "N", path) if number <= 32 else None:
            case "GET", "pulls":
                return models.PullRequestSimple, [head | {"number": n} for n in range(1, 32)]
            case "GET", "issues":
                return models.Issue, [head | pull | {"number": 1}, head | {"number": 32, "title": "Totals are off"}]
            case "GET", "issues/N":
                return models.Issue, head | pull if number < 32 else head
            case "GET", "pulls/N":
                branches = {"head": {"label": "ann:change", "sha": "abc123"}, "base": {"ref": "main"}}
                return models.PullRequest, head | branches | {"changed_files": len(self.files)}
            case "GET", "pulls/N/files":
                return models.DiffEntry, [{"status": "modified", **file} for file in self.files]
            case "GET", "issues/N/comments":
                return models.IssueComment, [{"body": "Thanks for this."}]
            case "GET", "pulls/N/reviews":
                return models.PullRequestReview, [{"user": ANN, "state": "COMMENTED", "body": "One question."}]
            case "GET", "pulls/N/comments":
                comment = {"user": ANN, "path": self.files[0]["filename"], "line": 2, "body": "Why?"}
                return models.PullRequestReviewComment, [comment]
            case "POST", "issues/N/comments":
                self.posts.append(conforming(models.ReposOwnerRepoIssuesIssueNumberCommentsPostBody, sent))
                return models.IssueComment, {"html_url": f"{self.url}/comment"}
            case "POST", "pulls/N/reviews":
                self.posts.append(conforming(models.ReposOwnerRepoPullsPullNumberReviewsPostBody, sent))
                return models.PullRequestReview, {"html_url": f"{self.url}/review"}
        return None, None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, length = urlsplit(self.path), int(self.headers["Content-Length"] or 0)
        sent = json.loads(self.rfile.read(length)) if length else None
        self.server.requests.append(self.headers)
        if self.server.failure:
            return self._fail(*self.server.failure)
        if self.headers["Authorization"] not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            return self._fail(401, "Bad credentials", {})
        model, fields = self.server.answer(self.command, url.path.removeprefix("/repos/ann/shop/"), sent)
        if not model:
            return self._fail(404, "Not Found", {})
        if not isinstance(fields, list):
            return self._send(200, conforming(model, fields), {})
        query = dict(parse_qsl(url.query))
        page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
        link = (
            {"Link": f'<{self.server.url}{url.path}?page={page + 1}>; rel="next"'} if len(fields) > page * size else {}
        )
        return self._send(200, [conforming(model, one) for one in fields[(page - 1) * size : page * size]], link)

    do_POST = do_GET

    def _fail(self, status, message, headers):
        self._send(status, conforming(models.BasicError, {"message": message}), headers)

    def _send(self, status, value, headers):
        body = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
