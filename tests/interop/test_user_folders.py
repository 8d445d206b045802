"""The real memory server, which writes beside its own code unless it is told where, serves two users."""

import os
from pathlib import Path

from harness import Json
from harness.gateway import start_gateway
from harness.tls import Certificates

MEMORY = ["npx", "-y", "@modelcontextprotocol/server-memory@2026.8.31"]
STRICT = {"read": [], "write": [], "memory": "768MiB", "processes": 16}


def test_users_keep_their_own_memories_and_download_nothing(
    tmp_path: Path, certificates: Certificates
) -> None:
    config = {
        "servers": [{"name": "memory", "stdio": {"command": MEMORY}, "sandbox": STRICT}],
        "roles": [
            {"name": "all", "members": ["service:ann", "service:bob"], "rules": [{"allow": ["memory/*"]}]}
        ],
    }
    # npx needs whatever leads this machine to its registry.
    machine = {
        name: value for name, value in os.environ.items() if not name.startswith(("TOOLGATE_", "OTEL_"))
    }
    with start_gateway(tmp_path, certificates, config, machine) as gateway:
        keys = {
            name: gateway.admin.post("/admin/v1/keys", json={"service": name})
            .raise_for_status()
            .json()["key"]
            for name in ("ann", "bob")
        }

        def call(user: str, tool: str, arguments: Json) -> str:
            headers = {"Authorization": f"Bearer {keys[user]}"}
            reply = gateway.admin.post(
                f"/v1/tools/memory/{tool}", json=arguments, headers=headers, timeout=60
            )
            return reply.raise_for_status().text

        for user in keys:
            call(
                user,
                "create_entities",
                {"entities": [{"name": f"{user}-plan", "entityType": "t", "observations": []}]},
            )
        seen = {
            user: [other for other in keys if f"{other}-plan" in call(user, "read_graph", {})]
            for user in keys
        }

    assert seen == {"ann": ["ann"], "bob": ["bob"]}
    logs = list(tmp_path.glob(".toolgate/processes/users/*/memory/packages/npm/_logs/*"))
    assert len(logs) == 2
    assert not any(".tgz" in log.read_text() for log in logs)
