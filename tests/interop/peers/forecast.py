"""A server on the official Python SDK, whose schema has the limits and references that Pydantic writes."""

import json
from enum import StrEnum
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("forecast")


class Measure(StrEnum):
    RAIN = "rain"
    WIND = "wind"


@server.tool(structured_output=False)
def forecast(
    city: Annotated[str, Field(max_length=40, description="Where to look.")],
    days: Annotated[int | None, Field(ge=1, le=7)] = None,
    station: Annotated[str | None, Field(pattern="^[A-Z]{4}$")] = None,
    measures: list[Measure] | None = None,
    padding: int = 0,
) -> str:
    """Say what was asked, after so many bytes of padding."""
    return "pad " * (padding // 4) + json.dumps([city, days, station, measures])


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=0)
