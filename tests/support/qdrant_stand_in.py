"""Qdrant's REST API in front of qdrant-client's local mode.

It is not Qdrant. It shows that requests survive the wire, carry the key, and filter only on indexed fields,
as a server in strict mode demands.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from pydantic_core import to_jsonable_python
from qdrant_client import QdrantClient, models


class QdrantStandIn(ThreadingHTTPServer):
    daemon_threads = True
    key = "key"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.local, self.lock = QdrantClient(":memory:"), threading.Lock()
        self.indexes, self.created = {}, {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, method, name, action, body):
        local = self.local
        match method, action:
            case "GET", "exists":
                return {"exists": local.collection_exists(name)}
            case "GET", "":
                return local.get_collection(name).model_copy(update={"payload_schema": self.indexes[name]})
            case "PUT", "":
                self.indexes[name], self.created[name] = {}, (new := models.CreateCollection(**body))
                return local.create_collection(name, new.vectors, new.sparse_vectors, metadata=new.metadata)
            case "PUT", "index":
                kind = schema if isinstance(schema := body["field_schema"], str) else schema["type"]
                self.indexes[name][body["field_name"]] = models.PayloadIndexInfo(data_type=kind, points=0)
                return {"status": "completed"}
            case "PUT", "points":
                r = models.PointsList(**body)
                return local.upsert(name, r.points, update_filter=r.update_filter, update_mode=r.update_mode)
            case "POST", "points":
                r = models.PointRequest(**body)
                return local.retrieve(name, r.ids, r.with_payload, r.with_vector)
            case "POST", "points/payload":
                return local.set_payload(name, body["payload"], body["points"], body.get("key"))
            case "POST", "points/delete":
                return local.delete(name, body.get("points") or models.FilterSelector(**body))
            case "POST", "points/count":
                return local.count(name, models.CountRequest(**body).filter)
            case "POST", "points/scroll":
                r = models.ScrollRequest(**body)
                points, offset = local.scroll(
                    name, r.filter, r.limit, r.order_by, r.offset, r.with_payload, r.with_vector
                )
                return {"points": points, "next_page_offset": offset}
            case "POST", "points/query":
                return local.query_batch_points(name, [models.QueryRequest(**body)])[0]
            case "POST", "points/query/batch":
                return local.query_batch_points(name, models.QueryRequestBatch(**body).searches)
        raise NotImplementedError(f"{method} {action}")


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        name, action = re.fullmatch(r"/collections/([^/]+)/?(.*)", urlsplit(self.path).path).groups()
        if self.headers.get("api-key") != self.server.key:
            return self.send(401, "Invalid API key")
        if unindexed := set(re.findall(r'"key": ?"(metadata\.\w+)"', raw)) - self.server.indexes.get(name, {}).keys():
            return self.send(400, f"Index required but not found for {unindexed}")
        with self.server.lock:
            return self.send(200, self.server.answer(self.command, name, action, json.loads(raw or "{}")))

    do_GET = do_PUT = do_POST = serve

    def send(self, status, result):
        body = json.dumps(to_jsonable_python({"result": result, "status": "ok", "time": 0})).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
