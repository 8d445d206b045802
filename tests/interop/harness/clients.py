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
"""

import json
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import PEER_SOURCES, Json, installed
from harness.process import Process, spawn
from harness.tls import Certificates

# Every client negotiates as it would with any server. This is what it should arrive at.
REVISIONS = {"typescript1": "2025-11-25", "typescript2": "2026-07-28", "python": "2026-07-28"}


class ClientError(Exception):
    """The client could not connect, or would not accept an answer."""


@dataclass
class Client:
    revision: str
    process: Process

    def visit(self, url: str, token: str | None = None, call: Json | None = None, **extras: object) -> Json:
        requests, reports = self.process.child.stdin, self.process.child.stdout
        assert requests is not None
        assert reports is not None
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        requests.write(json.dumps({"url": url, "headers": headers, "call": call, **extras}).encode() + b"\n")
        requests.flush()
        line = self.process.wait_for(
            "the client's report",
            lambda: reports.readline() if select.select([reports], [], [], 0)[0] else None,
        )
        report: Json = json.loads(line)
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
    with spawn(commands[name], folder, trust, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Client(REVISIONS[name], process)
