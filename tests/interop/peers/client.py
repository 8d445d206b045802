"""Drives the official Python client. harness/clients.py describes the input and the output."""

import asyncio
import json
import ssl
import sys
import traceback
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel


def as_sent(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


async def call_tool(client: Client, call: dict[str, Any]) -> dict[str, Any]:
    try:
        result = await client.call_tool(call["name"], call["arguments"], meta=call.get("_meta"))
    except MCPError as refusal:
        return {"error": as_sent(refusal.error)}
    return {"result": as_sent(result)}


async def visit(url: str, headers: dict[str, str], call: dict[str, Any] | None) -> dict[str, Any]:
    async with (
        httpx2.AsyncClient(headers=headers, verify=ssl.create_default_context(), timeout=30) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        report = {"revision": client.protocol_version, "tools": as_sent(await client.list_tools())["tools"]}
        return (report | await call_tool(client, call)) if call else report


def main() -> None:
    for line in sys.stdin:
        try:
            report = asyncio.run(visit(**json.loads(line)))
        except Exception:
            report = {"failure": traceback.format_exc()}
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
