"""One gateway in front of the well-known servers, on every transport."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Json
from harness.gateway import Gateway, start_gateway
from harness.mcp_servers import start_everything, start_travel
from harness.provider import ISSUER_NAME, Provider
from harness.stdio_servers import filesystem_server, git_server
from harness.tls import Certificates

FIRST_COMMIT = "Plant the first tree"


@dataclass
class Fleet:
    gateway: Gateway
    served_folder: Path
    repository: Path


@contextmanager
def start_fleet(
    new_folder: Callable[[str], Path], certificates: Certificates, provider: Provider, everything_url: str
) -> Iterator[Fleet]:
    served_folder, repository = new_folder("served"), new_folder("repository")
    with (
        start_everything(new_folder("everything-sse"), "sse") as sse_url,
        start_travel(new_folder("travel")) as travel_url,
    ):
        servers: list[Json] = [
            {"name": "demo", "mcp": {"url": everything_url}, "sampling": True},
            {"name": "demo-sse", "mcp": {"url": sse_url}, "sampling": True},
            {"name": "demo-plain", "mcp": {"url": everything_url}},
            {"name": "travel", "mcp": {"url": travel_url}, "sampling": True},
            {"name": "travel-plain", "mcp": {"url": travel_url}},
            {"name": "files", "stdio": filesystem_server(served_folder)},
            {"name": "git", "stdio": git_server(repository, FIRST_COMMIT), "shareable": True},
        ]
        rules = [{"allow": [f"{server['name']}/*" for server in servers]}]
        config = {
            "issuers": [{"name": ISSUER_NAME, "url": provider.url}],
            "servers": servers,
            "roles": [{"name": "fleet", "members": [f"group:{ISSUER_NAME}/eng"], "rules": rules}],
        }
        with start_gateway(new_folder("fleet-gateway"), certificates, config, {}) as gateway:
            yield Fleet(gateway, served_folder, repository)
