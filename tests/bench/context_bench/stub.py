"""A 2026-07-28 MCP backend that lists each catalog at `/NAME`, and answers any call with nothing."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from context_bench.client import REVISION
from harness import Json

CACHEABLE = {"resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public"}


class Listener(ThreadingHTTPServer):
    # The gateway asks for every catalog at once.
    request_queue_size = socket.SOMAXCONN


@contextmanager
def start_stub(catalogs: dict[str, list[Json]]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            results: dict[str, Json] = {
                "server/discover": {"supportedVersions": [REVISION], "capabilities": {"tools": {}}},
                "tools/list": {"tools": catalogs[self.path.removeprefix("/")]},
                "tools/call": {"content": []},
            }
            if request["method"] not in results:
                self.send_error(404)
                return
            result = results[request["method"]] | CACHEABLE
            body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}, ensure_ascii=False)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    with Listener(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()
