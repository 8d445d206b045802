"""MCP backends. Each starter gives the server's URL."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import PEER_SOURCES, installed
from harness.process import spawn


@contextmanager
def start_everything(folder: Path) -> Iterator[str]:
    script = installed("js/node_modules/.bin/mcp-server-everything")
    command = ["node", "--import", installed("js/loopback.js").as_uri(), str(script), "streamableHttp"]
    with spawn(command, folder, {"PORT": "0"}) as process:
        yield process.wait_for_log(r"listening at (\S+)\n")[1] + "/mcp"


@contextmanager
def start_mirror(folder: Path) -> Iterator[str]:
    with spawn([sys.executable, PEER_SOURCES / "mirror.py"], folder) as process:
        yield process.wait_for_log(r"running on (\S+) ")[1] + "/mcp"
