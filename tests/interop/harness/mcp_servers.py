"""MCP backends. Each starter gives the server's URL."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import PEER_SOURCES, installed, setting
from harness.process import free_ports, spawn
from harness.tls import Certificates


@contextmanager
def start_everything(folder: Path, transport: str = "streamableHttp") -> Iterator[str]:
    script = installed("js/node_modules/.bin/mcp-server-everything")
    command = ["node", "--import", installed("js/loopback.js").as_uri(), str(script), transport]
    with spawn(command, folder, {"PORT": "0"}) as process:
        yield process.wait_for_log(r"listening at (\S+)\n")[1] + ("/sse" if transport == "sse" else "/mcp")


@contextmanager
def start_mirror(folder: Path) -> Iterator[str]:
    with spawn([sys.executable, PEER_SOURCES / "mirror.py"], folder) as process:
        yield process.wait_for_log(r"running on (\S+) ")[1] + "/mcp"


@contextmanager
def start_travel(folder: Path) -> Iterator[str]:
    env = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
    with spawn([sys.executable, PEER_SOURCES / "travel.py"], folder, env) as process:
        yield process.wait_for_log(r"running on (\S+) ")[1] + "/mcp"


@contextmanager
def start_wiki(folder: Path, certificates: Certificates, issuer: str) -> Iterator[str]:
    [port] = free_ports(1)
    env = {"SSL_CERT_FILE": str(certificates.authority)}
    with spawn([sys.executable, PEER_SOURCES / "wiki.py", issuer, str(port)], folder, env) as process:
        yield process.wait_for_log(r"running on (\S+) ")[1] + "/mcp"


@contextmanager
def start_fixture(folder: Path, era: str) -> Iterator[str]:
    program = Path(os.environ.get("TOOLGATE_FIXTURE") or Path(setting("TOOLGATE_BIN")).with_name("fixture"))
    if not program.is_file():
        raise RuntimeError(f"no fixture at {program}; run `cargo build -p fixture`, or set TOOLGATE_FIXTURE")
    with spawn([program, "--era", era, "--listen", "127.0.0.1:0"], folder) as process:
        yield process.wait_for_log(r"(http://\S+)\n")[1]


@contextmanager
def start_forecast(folder: Path) -> Iterator[str]:
    with spawn([sys.executable, PEER_SOURCES / "forecast.py"], folder) as process:
        yield process.wait_for_log(r"running on (\S+) ")[1] + "/mcp"
