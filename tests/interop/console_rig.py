"""A company's deployment for the console's tests: replicas behind nginx, and people at `oidc-provider`."""

import json
import secrets
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from harness import Json
from harness.browser import Browser
from harness.console import Console
from harness.gateway import ADMIN_KEY, MASTER_KEY, Gateway, new_database
from harness.nginx import start_nginx
from harness.process import free_ports
from harness.provider import ISSUER_NAME, Account, Provider
from harness.replicas import ADMIN, Replica
from harness.tls import Certificates
from harness.waiting import wait_for

# Each is a role, whose members are the provider's group of the same name.
GRANTS = {"admins": ["admin"], "auditors": ["audit"], "platform": ["publish"]}


@dataclass
class Company:
    """`gateway` is all replicas, through nginx. `database` is PostgreSQL's URL, or SQLite's file."""

    gateway: Gateway
    replicas: list[Replica]
    provider: Provider
    database: str | Path
    _chromium: Browser
    _stack: ExitStack

    @property
    def url(self) -> str:
        return self.gateway.url

    def user(self, *groups: str, **claims: object) -> Account:
        """A new person in these groups, with a name and an email address unless `claims` has them."""
        tag = secrets.token_hex(3)
        usual = {"name": f"Person {tag}", "email": f"person-{tag}@example.com", "groups": list(groups)}
        return self.provider.new_account(**(usual | claims))

    def browser(self, user: Account | str | None = None, link: str = "/console") -> Console:
        """A browser of its own, signed in as `user` and at `link`. Text is the group of a new person."""
        console = Console(Browser(self._chromium.driver, secrets.token_hex(4)), self.url)
        console.browser.open("about:blank")
        self._stack.callback(console.browser.act, "close")
        if user is not None:
            console.sign_in(self.user(user) if isinstance(user, str) else user, link)
        return console

    def tab_beside(self, console: Console) -> Console:
        """Another tab of the same browser."""
        tab = Browser(self._chromium.driver, secrets.token_hex(4), console.browser.tab)
        tab.open("about:blank")
        return Console(tab, self.url)

    def admin(self, method: str, path: str, body: object = None) -> Json:
        """With the first admin key. A `path` with no leading slash is below /admin/v1. A refusal raises."""
        whole = path if path.startswith("/") else f"/admin/v1/{path}"
        reply = self.gateway.admin.request(method, whole, json=body)
        if reply.is_error:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text}")
        return dict(reply.json()) if reply.content else {}

    def apply(self, resources: Json) -> None:
        """Takes `servers`, `roles` and so on, and waits until every replica has them and has tried each."""
        self.admin("POST", "apply", resources)
        for kind, listed in resources.items():
            for resource in listed:
                self._wait_everywhere(f"/admin/v1/{kind}/{resource['name']}")

    def sql(self, statement: str) -> None:
        """Changes the database behind the gateway's back."""
        if isinstance(self.database, Path):
            with closing(sqlite3.connect(self.database, timeout=30)) as connection:
                connection.executescript(statement)
        else:
            subprocess.run(["psql", "-Xqc", statement, self.database], check=True)

    def _wait_everywhere(self, path: str) -> None:
        def is_settled() -> bool:
            replies = [replica.direct.admin.get(path) for replica in self.replicas]
            versions = {reply.headers.get("etag") for reply in replies}
            return len(versions) == 1 and all(map(_has_settled, replies))

        wait_for(path, is_settled)


def _has_settled(reply: httpx2.Response) -> bool:
    if reply.is_error or "/servers/" not in reply.url.path:
        return reply.is_success
    status = reply.json()["status"]
    return bool(status.get("refreshed_at") or status.get("error"))


@contextmanager
def start_company(
    folder: Path, certificates: Certificates, provider: Provider, browser: Browser, store: str, settings: Json
) -> Iterator[Company]:
    """`store` is `sqlite` or `postgres`."""
    public_port, *ports = free_ports(3 if store == "postgres" else 2)
    url = f"https://127.0.0.1:{public_port}"
    database = new_database() if store == "postgres" else folder / "data" / "toolgate.db"
    login = provider.register(
        redirect_uris=[f"{url}/oauth/callback"], grant_types=["authorization_code", "refresh_token"]
    )
    usual: Json = {
        "public_url": url,
        "data_dir": str(folder / "data"),
        "database_url": database if isinstance(database, str) else None,
        "trusted_proxies": ["127.0.0.1"],
        "egress": {"ca_bundle": str(certificates.authority), "allow": ["127.0.0.1"]},
        "issuers": [{"name": ISSUER_NAME, "url": provider.url, "login": login}],
    }
    file = folder / "toolgate.yaml"
    file.write_text(json.dumps(usual | settings, indent=2))
    keys = {"TOOLGATE_ADMIN_KEY": ADMIN_KEY, "TOOLGATE_MASTER_KEY": MASTER_KEY}
    with ExitStack() as stack:
        replicas = [Replica(folder / f"replica-{port}", port, file, keys, stack) for port in ports]
        (folder / "nginx").mkdir()
        nginx = stack.enter_context(start_nginx(folder / "nginx", certificates, public_port, ports))
        for replica in replicas:
            replica.wait_until_ready()
        gateway = Gateway(url, stack.enter_context(certificates.http_client(url, ADMIN)), nginx.process)
        company = Company(gateway, replicas, provider, database, browser, stack)
        roles = [
            {"name": name, "members": [f"group:{ISSUER_NAME}/{name}"], "grants": grants}
            for name, grants in GRANTS.items()
        ]
        company.apply({"roles": roles})
        yield company
