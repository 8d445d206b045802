"""The official MCP clients, each behind a small driver program.

A driver reads lines of `{url, headers, call}`. For each it connects, lists the tools, makes the call if
there is one, disconnects, and prints `{revision, tools}` with the call's `result` or JSON-RPC `error`.
Listing first lets a client check the result against the tool's output schema. If the client gives up,
the line is `{failure}`.

A line may have these extras, and the report then tells what came of each:

- `answers`, a result for each method that a server may ask. The client declares only these capabilities,
  and reports each `{method, params}` in `asked`.
- `progress`, if true, asks for the call's progress. `progress` has each step as `[progress, total]`.
- `requests`, pairs of a method and its params, are sent after the call. `replies` has their results.
- `subscribe`, a URI, is subscribed to before the call. The client stays for one update: `updated` is its URI.
- `burst`, an `{after, calls}`, waits that many seconds and repeats the call that many times at once. `burst`
  has each `{result}` or `{error}`.
- `relist`, if true, waits after the call for `tools/list_changed` and lists again. `relisted` has the names.
  It is for the session-era client.
- `user` turns on the client's own OAuth, whose registration and tokens are kept under this name.
- `service`, a `{issuer, client_id, client_secret}`, turns on its client credentials grant.
- `stdio`, a `{command, args, env}`, is started and spoken to in place of the URL.
- `sse`, if true, speaks the HTTP+SSE of 2024-11-05 to the URL.
- `opens_links`, if true, opens the URL of an elicitation before answering it.

To open a URL in the user's browser, a driver prints `{open}` ahead of its report.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import PEER_SOURCES, Json, installed
from harness.driver import Driver, start_driver
from harness.tls import Certificates

# Every client negotiates as it would with any server. This is what it should arrive at.
REVISIONS = {"typescript1": "2025-11-25", "typescript2": "2026-07-28", "python": "2026-07-28"}

META_TOOLS = ["search_tools", "describe_tools", "call_tool", "call_read_tool", "read_result", "run_script"]


def names_in(report: Json) -> list[str]:
    return [tool["name"] for tool in report["tools"]]


class ClientError(Exception):
    """The client could not connect, or would not accept an answer."""


@dataclass
class Client:
    revision: str
    driver: Driver

    def visit(
        self,
        url: str,
        token: str | None = None,
        call: Json | None = None,
        browse: Callable[[str], object] | None = None,
        **extras: object,
    ) -> Json:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.driver.send({"url": url, "headers": headers, "call": call, **extras})
        while "open" in (report := self.driver.receive()):
            assert browse, f"the client wants a browser for {report['open']}"
            browse(report["open"])
        if "failure" in report:
            raise ClientError(report["failure"])
        return report


@contextmanager
def start_client(name: str, folder: Path, certificates: Certificates) -> Iterator[Client]:
    commands: dict[str, list[str | Path]] = {
        "typescript1": ["node", installed("js/client.js"), "1"],
        "typescript2": ["node", installed("js/client.js"), "2"],
        "python": [sys.executable, PEER_SOURCES / "client.py"],
    }
    trust = dict.fromkeys(["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"], str(certificates.authority))
    with start_driver(commands[name], folder, trust) as driver:
        yield Client(REVISIONS[name], driver)
