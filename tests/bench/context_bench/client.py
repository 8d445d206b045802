"""One keep-alive connection to the gateway, which checks every reply."""

import json
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode

from harness import Json

REVISION = "2026-07-28"
HITS = 5
META = {
    "io.modelcontextprotocol/protocolVersion": REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
}


class BadReplyError(Exception):
    """The gateway's reply was not one that can be measured."""


@dataclass
class Client:
    connection: HTTPConnection
    token: str
    # Of the last request, from its first byte to the reply's last.
    seconds: float = 0

    def exchange(
        self, path: str, body: Json | None = None, headers: Json | None = None, method: str = "GET"
    ) -> bytes:
        method, content = (method, None) if body is None else ("POST", json.dumps(body).encode())
        usual = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        start = time.perf_counter()
        self.connection.request(method, path, content, usual | (headers or {}))
        reply = self.connection.getresponse()
        content = reply.read()
        self.seconds = time.perf_counter() - start
        if not 200 <= reply.status < 300:
            raise BadReplyError(f"{method} {path} gave {reply.status}: {content.decode(errors='replace')}")
        return content

    def json(self, path: str, body: Json | None = None, headers: Json | None = None) -> Json:
        return dict(json.loads(self.exchange(path, body, headers)))

    def items(self, path: str) -> list[Json]:
        pages = [self.json(f"{path}?limit=1000")]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(self.json(f"{path}?{urlencode({'limit': 1000, 'cursor': cursor})}"))
        return [item for page in pages for item in page["items"]]

    def search(self, query: str, ranking: str) -> list[Json]:
        page = self.json(f"/v1/tools?{urlencode({'q': query, 'limit': HITS})}")
        if page["ranking"] != ranking or len(page["items"]) > HITS:
            raise BadReplyError(f"expected at most {HITS} hits by {ranking} for {query!r}: {page}")
        return list(page["items"])

    def mcp(self, path: str, method: str, params: Json) -> Json:
        result = self.attempt(path, method, params)
        if result.get("isError"):
            raise BadReplyError(f"{method} {params} gave {result}")
        return result

    def attempt(self, path: str, method: str, params: Json) -> Json:
        """The result, which may be a tool's error."""
        headers = {
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
            "Mcp-Method": method,
        }
        if "name" in params:
            headers["Mcp-Name"] = params["name"]
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params | {"_meta": META}}
        reply = self.json(path, request, headers)
        if "result" not in reply:
            raise BadReplyError(f"{method} {params} gave {reply}")
        return dict(reply["result"])

    def call(self, tool: str, arguments: Json) -> Json:
        return self.mcp("/mcp", "tools/call", {"name": tool, "arguments": arguments})
