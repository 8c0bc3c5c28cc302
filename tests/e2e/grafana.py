"""Stand-ins for Grafana, made from its documentation and source: how a query's variables and
macros are expanded, and the API of library panels."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

ALL = "$__all"
TOKEN = "glsa_s3cretT0ken_1234"
VARIABLE = re.compile(r"\$(\w+)|\[\[(\w+?)(?::(\w+))?\]\]|\$\{(\w+)(?:\.[^:^}]+)?(?::([^}]+))?\}")


def expand(sql, start, end, step, **variables):
    """In the data source's order: $__conditionalAll, variables, then macros, in values too."""

    def condition(match):
        return "1=1" if variables[match[2]] in (ALL, "") else match[1]

    def variable(match):
        name = match[1] or match[2] or match[4]
        if name.startswith("__"):
            return match[0]
        assert match[5] == "singlequote", match[0]
        chosen = variables[name] if isinstance(variables[name], list) else [variables[name]]
        return ",".join("'" + value.replace("'", "\\'") + "'" for value in chosen)

    macros = {"fromTime": f"toDateTime({start})", "toTime": f"toDateTime({end})"}
    macros["interval_s"] = str(step)
    sql = re.sub(r"\$__conditionalAll\((\w+ IN \([^(),]*\)), \$(\w+)\)", condition, sql)
    return re.sub(r"\$__(\w+)", lambda match: macros[match[1]], VARIABLE.sub(variable, sql))


def panels_of(dashboard):
    """Those in folded rows too, but not the rows."""
    nested = (panel.get("panels", [panel]) for panel in dashboard["panels"])
    return [panel for panels in nested for panel in panels]


class Api(ThreadingHTTPServer):
    """`before` may answer in its place: it gets the method and the uid, and gives None or a
    status and a body."""

    def __init__(self, prefix=""):
        super().__init__(("127.0.0.1", 0), Handler)
        self.prefix, self.url = prefix, f"http://127.0.0.1:{self.server_port}{prefix}"
        self.elements, self.requests = {}, []
        self.folders, self.page_limit = {"", "team"}, 1000
        self.before = lambda method, uid: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def writes(self):
        return [method for method in self.requests if method != "GET"]

    def put(self, uid, body, version=1):
        assert body["kind"] == 1
        if not re.fullmatch(r"[\w-]{1,40}", uid, re.A):
            return 400, {"message": "uid contains illegal characters"}
        if len(body["name"]) > 150:
            return 500, {"message": "Data too long for column 'name'"}
        if body["folderUid"] not in self.folders:
            return 400, {"message": "failed to get folder"}
        place = body["folderUid"], body["name"].lower()
        others = (other for other in self.elements.values() if other["uid"] != uid)
        is_taken = any((other["folderUid"], other["name"].lower()) == place for other in others)
        if is_taken or (version == 1 and uid in self.elements):
            return 400, {"message": "library element with that name or UID already exists"}
        model = body["model"] | {"libraryPanel": {"uid": uid, "name": body["name"]}}
        kept = {key: body[key] for key in ("name", "kind", "folderUid")}
        self.elements[uid] = kept | {"uid": uid, "model": model, "version": version}
        return 200, {"result": self.elements[uid]}

    def page(self, query):
        size, page = min(int(query.get("perPage", 100)), self.page_limit), int(query.get("page", 1))
        ordered = sorted(self.elements.values(), key=lambda element: element["name"])
        result = {"totalCount": len(ordered), "page": page, "perPage": size}
        return 200, {"result": result | {"elements": ordered[(page - 1) * size : page * size]}}

    def answer(self, method, url, headers, body):
        route = re.fullmatch(f"{self.prefix}/api/library-elements(?:/([^/]+))?", url.path)
        if not route:
            return 404, {"message": "Not found"}
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Invalid API key"}
        self.requests.append(method)
        uid = route[1]
        if other := self.before(method, uid or (body and json.loads(body)["uid"])):
            return other
        if method != "GET" and headers["Content-Type"] != "application/json":
            return 400, {"message": "bad request data"}
        if not uid and method == "GET":
            return self.page(dict(parse_qsl(url.query)))
        if not uid:
            return self.put(json.loads(body)["uid"], json.loads(body))
        if uid not in self.elements:
            return 404, {"message": "library element could not be found"}
        if method == "GET":
            return 200, {"result": self.elements[uid]}
        version = json.loads(body)["version"]
        if type(version) is not int or version != self.elements[uid]["version"]:
            return 412, {"message": "the library element has been changed by someone else"}
        return self.put(uid, json.loads(body), version + 1)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self.command, urlsplit(self.path), self.headers, body)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        if status // 100 == 3:
            self.send_header("Location", f"{self.server.url}/login")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_):
        pass
