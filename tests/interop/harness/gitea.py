"""Gitea, a real REST service."""

import os
import pwd
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

import httpx2

from harness import PEER_SOURCES, installed
from harness.process import environment, free_ports, spawn

ADMIN = "operator"
OWNER = "alice"


@dataclass
class Gitea:
    api_url: str
    description_url: str
    token: str
    http: httpx2.Client

    def new_repository(self) -> dict[str, str]:
        """It is private, so no call reaches it without the token."""
        name = f"repo-{secrets.token_hex(4)}"
        self.http.post(f"/admin/users/{OWNER}/repos", json={"name": name, "private": True}).raise_for_status()
        return {"owner": OWNER, "repo": name}

    def read(self, repository: dict[str, str], path: str = "") -> Any:
        return self.http.get("/repos/{owner}/{repo}".format(**repository) + path).raise_for_status().json()


class Installation:
    """Gitea refuses to run as root, so root runs it as `nobody`, who may be unable to read the clone."""

    def __init__(self, home: Path, port: int) -> None:
        is_root = os.geteuid() == 0
        account = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
        program = shutil.copy(installed("conda/bin/gitea"), home / "gitea")
        config = home / "app.ini"
        template = Template((PEER_SOURCES / "gitea.ini").read_text())
        config.write_text(template.substitute(user=account.pw_name, home=home, port=port))

        self.command = [str(program), "--config", str(config)]
        self.env = environment(home, {"USER": account.pw_name})
        self.options: dict[str, Any] = {"cwd": home}
        if is_root:
            self.options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (home, program, config):
                os.chown(path, account.pw_uid, account.pw_gid)

    def run(self, *arguments: str) -> str:
        command = [*self.command, *arguments]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, **self.options)
        if done.returncode != 0:
            raise RuntimeError(f"gitea {arguments[0]} failed:\n{done.stdout}{done.stderr}")
        return str(done.stdout).strip()

    def add_user(self, name: str, *flags: str) -> None:
        identity = (f"--username={name}", f"--email={name}@example.com", "--random-password")
        self.run("admin", "user", "create", *identity, "--must-change-password=false", *flags)


@contextmanager
def start_gitea(folder: Path) -> Iterator[Gitea]:
    with TemporaryDirectory(prefix="toolgate-gitea.", dir="/tmp") as home:
        [port] = free_ports(1)
        gitea = Installation(Path(home), port)
        gitea.run("migrate")
        gitea.add_user(ADMIN, "--admin")
        gitea.add_user(OWNER)
        token = gitea.run("admin", "user", "generate-access-token", f"--username={ADMIN}", "--raw")

        url = f"http://127.0.0.1:{port}/api/v1"
        headers = {"Authorization": f"Bearer {token}"}
        with (
            spawn([*gitea.command, "web"], folder, gitea.env, **gitea.options) as process,
            httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=30) as http,
        ):
            process.wait_for_port(port)
            yield Gitea(url, f"http://127.0.0.1:{port}/swagger.v1.json", token, http)
