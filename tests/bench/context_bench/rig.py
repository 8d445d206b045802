"""Gateways on plain HTTP and SQLite, one at a time. All use one folder, and so one model and one store."""

import json
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from context_bench.client import BadReplyError, Client
from context_bench.data import Server
from context_bench.report import note
from context_bench.stub import start_stub
from harness import Json
from harness.process import Process, spawn

SERVICE = "bench"
# What a download of the model may depend on.
INHERITED = ("HF_", "SSL_CERT_", "TOOLGATE_EGRESS_")
STALL_SECONDS = 600
POLL_SECONDS = 0.25


@dataclass
class Gateway:
    client: Client
    tools: int
    # From the process's start until searches are ranked as was asked.
    ready_seconds: float


@dataclass
class Rig:
    binary: Path
    folder: Path
    rankings: list[str]
    model: str

    @contextmanager
    def serve(self, servers: list[Server], ranking: str) -> Iterator[Gateway]:
        sizes = {server.name: server.size for server in servers}
        if len(sizes) < len(servers):
            raise SystemExit("context: two servers have the same name, once it is made valid")
        note(f"Starting a gateway with {sum(sizes.values()):,} tools, for {ranking} ranking")
        with start_stub({server.name: server.tools for server in servers}) as stub_url:
            start = time.monotonic()
            with self.start(self.config(servers, stub_url, ranking)) as (admin, client):
                tools = count_tools(admin, sizes)
                wait_until_done(lambda: missing_index(admin, client, ranking))
                yield Gateway(client, tools, time.monotonic() - start)

    @contextmanager
    def start(self, config: Json) -> Iterator[tuple[Client, Client]]:
        """Gives an admin, and an agent that may call every tool, once the catalogs are loaded."""
        role = {"name": "all", "members": [f"service:{SERVICE}"], "rules": [{"allow": ["*/*"]}]}
        file, admin_key = self.folder / "toolgate.yaml", secrets.token_urlsafe(32)
        usual = {"listen": "127.0.0.1:0", "data_dir": "data", "roles": [role]}
        file.write_text(json.dumps(usual | config, indent=2))
        env = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
        env["TOOLGATE_ADMIN_KEY"] = admin_key
        (self.folder / "output.log").unlink(missing_ok=True)
        with spawn([self.binary, "serve", "--config", file], self.folder, env) as process:
            wait_until_done(lambda: missing_listener(process))
            address = json.loads(process.wait_for_log(r'.*"message":"listening".*\n')[0])["address"]
            with closing(HTTPConnection(address, timeout=STALL_SECONDS)) as connection:
                admin = Client(connection, admin_key)
                client = Client(connection, admin.json("/admin/v1/keys", {"service": SERVICE})["key"])
                wait_until_done(lambda: missing_catalogs(admin))
                yield admin, client

    def config(self, servers: list[Server], stub_url: str, ranking: str) -> Json:
        def backend(server: Server) -> Json:
            url = f"{stub_url}/{server.name}"
            rest = {"openapi": str(server.openapi), "base_url": url}
            return {"rest": rest} if server.openapi else {"mcp": {"url": url}}

        model = str(Path(self.model).resolve()) if Path(self.model).is_dir() else self.model
        return {
            "search": {"model": model} if ranking == "hybrid" else {},
            "servers": [{"name": server.name} | backend(server) for server in servers],
        }


def missing_listener(process: Process) -> str | None:
    """The gateway first imports every description, which can outlast the harness's patience."""
    is_starting = process.child.poll() is None and '"message":"listening"' not in process.log()
    return "descriptions to import" if is_starting else None


def missing_catalogs(admin: Client) -> str | None:
    missing = sum(server["status"]["health"] == "starting" for server in admin.items("/admin/v1/servers"))
    return f"{missing} catalogs to load" if missing else None


def count_tools(admin: Client, sizes: dict[str, int]) -> int:
    """Each tool must be offered or else skipped with a reason. A query for a skipped one is a miss."""
    statuses = {server["name"]: server["status"] for server in admin.items("/admin/v1/servers")}
    for name, size in sizes.items():
        status = statuses[name]
        if status["error"] or status["tools"] + len(status["skipped"]) != size:
            raise BadReplyError(f"expected {size} tools on {name}: {status}")
        for skipped in status["skipped"]:
            note(f"Skipped on {name}: {json.dumps(skipped)}")
    return sum(status["tools"] for status in statuses.values())


def missing_index(admin: Client, client: Client, ranking: str) -> str | None:
    status = admin.json("/admin/v1/context")["search"]
    if status["error"]:
        raise BadReplyError(f"the gateway can't embed: {status['error']}")
    # The status may be that of fewer catalogs. A first search also builds the keyword index.
    if status["ranking"] == ranking and client.json("/v1/tools?q=list")["ranking"] == ranking:
        return None
    return f"{status['pending']:,} texts to embed"


def wait_until_done(remaining: Callable[[], str | None]) -> None:
    """Waits for as long as what remains keeps changing."""
    last, changed, noted = None, time.monotonic(), time.monotonic()
    while work := remaining():
        now = time.monotonic()
        if work != last:
            last, changed = work, now
        if now - changed > STALL_SECONDS:
            raise TimeoutError(f"no progress in {STALL_SECONDS} s, with {work}")
        if now - noted > 30:
            note(work)
            noted = now
        time.sleep(POLL_SECONDS)
