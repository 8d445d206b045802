"""A 2026-07-28 server on the official Python SDK, which tells the caller what reached it."""

from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("mirror")


class Reflection(BaseModel):
    text: str
    revision: str | None
    headers: dict[str, str]
    meta: dict[str, object]


@server.tool()
def reflect(text: str, context: Context) -> Reflection:
    """Describe the request that carried this call."""
    return Reflection(
        text=text,
        revision=context.protocol_version,
        headers=dict(context.headers or {}),
        meta=dict(context.request_context.meta or {}),
    )


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=0)
