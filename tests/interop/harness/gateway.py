"""The gateway under test, on HTTPS and PostgreSQL."""

import base64
import json
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx2

from harness import Json, setting
from harness.process import Process, spawn
from harness.tls import Certificates

# All gateways of one process share a database, and so must share its keys.
ADMIN_KEY = secrets.token_urlsafe(32)
MASTER_KEY = base64.b64encode(secrets.token_bytes(32)).decode()


@dataclass
class Gateway:
    url: str
    admin: httpx2.Client
    process: Process

    def items(self, collection: str, **filters: str) -> list[Json]:
        page = self.admin.get(f"/admin/v1/{collection}", params=filters).raise_for_status().json()
        return list(page["items"])

    def every(self, collection: str, **filters: str) -> Iterator[Json]:
        """The items of all pages."""
        params = filters | {"limit": "1000"}
        while True:
            page = self.admin.get(f"/admin/v1/{collection}", params=params).raise_for_status().json()
            yield from page["items"]
            if not page.get("next_cursor"):
                return
            params["cursor"] = page["next_cursor"]

    def statuses(self) -> dict[str, Json]:
        return {server["name"]: server["status"] for server in self.items("servers")}

    def wait_for_catalogs(self) -> None:
        def are_loaded() -> bool:
            statuses = self.statuses()
            if errors := {name: status["error"] for name, status in statuses.items() if status["error"]}:
                raise RuntimeError(f"the gateway can't list tools: {errors}")
            return all(status["tools"] for status in statuses.values())

        # The gateway itself gives a first `npx` three minutes.
        self.process.wait_for("the catalogs", are_loaded, 200)

    def calls_by(self, principal: str) -> list[Json]:
        """Audit records, oldest first. An outcome is written after the reply, so it needs waiting for."""

        def settled() -> list[Json] | None:
            records = self.items("audit", kind="call", principal=principal)
            return None if any(record["outcome"] == "pending" for record in records) else records[::-1]

        return self.process.wait_for(f"the audit records of {principal}", settled)


@cache
def shared_database() -> str:
    return new_database()


def new_database() -> str:
    server, name = setting("TOOLGATE_TEST_POSTGRES"), f"interop_{secrets.token_hex(8)}"
    subprocess.run(["psql", "-Xqc", f"CREATE DATABASE {name}", server], check=True)
    return f"{server.rpartition('/')[0]}/{name}"


@contextmanager
def start_gateway(
    folder: Path,
    certificates: Certificates,
    config: Json,
    env: dict[str, str],
    waits_for_catalogs: bool = True,
) -> Iterator[Gateway]:
    settings = {
        "listen": "127.0.0.1:0",
        "database_url": shared_database(),
        "tls": {"cert": str(certificates.cert), "key": str(certificates.key)},
        "egress": {"ca_bundle": str(certificates.authority)},
    }
    file = folder / "toolgate.yaml"
    file.write_text(json.dumps(settings | config, indent=2))
    keys = {"TOOLGATE_ADMIN_KEY": ADMIN_KEY, "TOOLGATE_MASTER_KEY": MASTER_KEY}
    with spawn([setting("TOOLGATE_BIN"), "serve", "--config", file], folder, keys | env) as process:
        listening = json.loads(process.wait_for_log(r'.*"message":"listening".*\n')[0])
        url = f"https://{listening['address']}"
        with certificates.http_client(url, {"Authorization": f"Bearer {ADMIN_KEY}"}) as admin:
            gateway = Gateway(url, admin, process)
            if waits_for_catalogs:
                gateway.wait_for_catalogs()
            yield gateway
