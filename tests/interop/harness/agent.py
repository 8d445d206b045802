"""A client with a token, at one kind of MCP route."""

from dataclasses import dataclass

from harness import Json
from harness.clients import Client
from harness.gateway import Gateway
from harness.provider import Caller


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

    def visit(self, server: str, call: Json | None = None) -> Json:
        return self.client.visit(self.url(server), self.caller.token, call)

    def tools(self, server: str) -> dict[str, Json]:
        prefix = self.exposed(server, "")
        listed = (tool for tool in self.visit(server)["tools"] if tool["name"].startswith(prefix))
        return {tool["name"].removeprefix(prefix): tool for tool in listed}

    def attempt(self, server: str, tool: str, arguments: Json, meta: Json | None = None) -> Json:
        """The client's report, which has either `result` or `error`."""
        call: Json = {"name": self.exposed(server, tool), "arguments": arguments}
        return self.visit(server, (call | {"_meta": meta}) if meta else call)

    def call(self, server: str, tool: str, arguments: Json, meta: Json | None = None) -> Json:
        report = self.attempt(server, tool, arguments, meta)
        if "error" in report:
            raise AssertionError(f"{server}/{tool} was refused: {report['error']}")
        return dict(report["result"])

    def audit_trail(self) -> list[Json]:
        return self.gateway.calls_by(self.caller.principal)
