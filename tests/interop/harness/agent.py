"""A client with a token, at one kind of MCP route."""

from dataclasses import dataclass

from harness import Json
from harness.clients import Client
from harness.gateway import Gateway
from harness.provider import Caller


def text_of(result: Json) -> str:
    """The text of a tool's result, which must be a success."""
    assert not result.get("isError"), result
    return "\n".join(block["text"] for block in result["content"])


@dataclass
class Agent:
    """Takes tools by their backend's names, so that one test serves both routes."""

    gateway: Gateway
    client: Client
    caller: Caller
    merged: bool

    def url(self, server: str) -> str:
        return self.gateway.url + ("/mcp" if self.merged else f"/mcp/servers/{server}")

    def exposed(self, server: str, tool: str) -> str:
        return f"{server}__{tool}" if self.merged else tool

    def visit(self, server: str, call: Json | None = None, **extras: object) -> Json:
        return self.client.visit(self.url(server), self.caller.token, call, browse=None, **extras)

    def visit_at(self, path: str, tool: str, arguments: Json, **extras: object) -> Json:
        """Calls a tool by the name that it has at this path, such as a meta-tool at a profile."""
        call = {"name": tool, "arguments": arguments}
        return self.client.visit(self.gateway.url + path, self.caller.token, call, browse=None, **extras)

    def tools(self, server: str) -> dict[str, Json]:
        prefix = self.exposed(server, "")
        listed = (tool for tool in self.visit(server)["tools"] if tool["name"].startswith(prefix))
        return {tool["name"].removeprefix(prefix): tool for tool in listed}

    def attempt(
        self, server: str, tool: str, arguments: Json, meta: Json | None = None, **extras: object
    ) -> Json:
        """The client's report, which has either `result` or `error`. clients.py lists the extras."""
        call: Json = {"name": self.exposed(server, tool), "arguments": arguments}
        return self.visit(server, (call | {"_meta": meta}) if meta else call, **extras)

    def call(self, server: str, tool: str, arguments: Json, meta: Json | None = None) -> Json:
        report = self.attempt(server, tool, arguments, meta)
        if "error" in report:
            raise AssertionError(f"{server}/{tool} was refused: {report['error']}")
        return dict(report["result"])

    def request(self, server: str, *requests: tuple[str, Json]) -> list[Json]:
        """The result of each method with its params, which go as they are."""
        return list(self.visit(server, requests=requests)["replies"])

    def audit_trail(self) -> list[Json]:
        return self.gateway.calls_by(self.caller.principal)
