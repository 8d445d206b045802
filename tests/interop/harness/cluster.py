"""A PostgreSQL of one test's own, to stop and to stall, and a gateway on it whose clock can be set."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

from harness import PEER_SOURCES, Json, setting
from harness.gateway import ADMIN_KEY, MASTER_KEY
from harness.process import environment, spawn

CONFIG = {
    "listen": "127.0.0.1:0",
    "servers": [
        {
            "name": "s",
            "command": {
                "tools": [
                    {
                        "name": "touch",
                        "input_schema": {"type": "object", "properties": {"name": {"type": "string"}}},
                        "run": ["touch", "--", "seen-{name}"],
                    }
                ]
            },
        }
    ],
    "roles": [{"name": "all", "members": ["service:admin"], "rules": [{"allow": ["*/*"]}]}],
}


@dataclass
class Cluster:
    """`toolgate` owns the database, and `serving` is a role with no rights yet."""

    port: int
    folder: Path
    # For the gateway. They may give it another database URL.
    variables: dict[str, str] = field(default_factory=dict)

    def url(self, role: str) -> str:
        database = "postgres" if role == "postgres" else "toolgate"
        return f"postgres://{role}@127.0.0.1:{self.port}/{database}"

    def sql(self, role: str, statement: str) -> str:
        return self.sql_at(self.url(role), statement)

    @staticmethod
    def sql_at(url: str, statement: str) -> str:
        """The rows, or the error."""
        done = subprocess.run(["psql", "-XAtc", statement, url], capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    def command(self, role: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        env = environment(self.folder, self._variables(role))
        program = [setting("TOOLGATE_BIN"), *arguments]
        return subprocess.run(program, cwd=self.folder, env=env, capture_output=True, text=True)

    def configure(self, **settings: object) -> None:
        (self.folder / "toolgate.yaml").write_text(json.dumps(CONFIG | settings))

    def seen(self) -> set[str]:
        """The calls that the backend has had."""
        return {file.name.removeprefix("seen-") for file in self.folder.glob("seen-*")}

    @contextmanager
    def serve(self, role: str, days_ago: int = 0) -> Iterator[httpx2.Client]:
        env = self._variables(role) | clock_set_back(days_ago * 86_400)
        (self.folder / "output.log").unlink(missing_ok=True)
        with spawn([setting("TOOLGATE_BIN"), "serve"], self.folder, env) as process:
            address = json.loads(process.wait_for_log(r'.*"message":"listening".*\n')[0])["address"]
            token = {"Authorization": f"Bearer {ADMIN_KEY}"}
            with httpx2.Client(
                base_url=f"http://{address}", headers=token, trust_env=False, timeout=30
            ) as client:
                yield client

    @contextmanager
    def stopped(self) -> Iterator[None]:
        data = self.sql("postgres", "SHOW data_directory")
        control = [*self.program("pg_ctl"), "--pgdata", data, "--silent"]
        subprocess.run([*control, "stop", "--mode", "immediate"], cwd=data, check=True)
        try:
            yield
        finally:
            options = ["--log", f"{data}/restart.log", "--options", f"-p {self.port}"]
            subprocess.run([*control, "start", *options], cwd=data, check=True)

    @contextmanager
    def stalled(self) -> Iterator[None]:
        postmaster, _ = self._postmaster()
        os.kill(postmaster, signal.SIGSTOP)
        children = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(postmaster)], text=True)
        everyone = [*map(int, children.split()), postmaster]
        try:
            for process in everyone:
                os.kill(process, signal.SIGSTOP)
            yield
        finally:
            for process in everyone:
                os.kill(process, signal.SIGCONT)

    def program(self, name: str) -> list[str]:
        """The start of a command that runs one of PostgreSQL's programs as the owner of its files."""
        owner = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
        return [*owner, str(self._postmaster()[1].parent / name)]

    def _postmaster(self) -> tuple[int, Path]:
        data = Path(self.sql("postgres", "SHOW data_directory"))
        pid, program = (
            (data / name).read_text().split()[0] for name in ["postmaster.pid", "postmaster.opts"]
        )
        return int(pid), Path(program)

    def _variables(self, role: str) -> dict[str, str]:
        keys = {"TOOLGATE_ADMIN_KEY": ADMIN_KEY, "TOOLGATE_MASTER_KEY": MASTER_KEY}
        return keys | {"TOOLGATE_DATABASE_URL": self.url(role)} | self.variables


def clock_set_back(seconds: int) -> dict[str, str]:
    """The variables that do so for a process."""
    if not seconds:
        return {}
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": str(library), "FAKETIME": f"{-seconds:+}", "DONT_FAKE_MONOTONIC": "1"}


def call(gateway: httpx2.Client, name: str) -> str:
    """`ok`, or the kind of the error."""
    params = {"name": "s__touch", "arguments": {"name": name}}
    reply = gateway.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    return str(reply.json()["result"].get("_meta", {}).get("toolgate/error", {"kind": "ok"})["kind"])


def items(gateway: httpx2.Client, path: str) -> list[Json]:
    return list(gateway.get(f"/admin/v1/{path}").raise_for_status().json()["items"])


@contextmanager
def start_cluster(folder: Path) -> Iterator[Cluster]:
    (logs := folder / "postgres").mkdir()
    script = [
        str(PEER_SOURCES.parent / "with-postgres"),
        "sh",
        "-c",
        "echo $TOOLGATE_TEST_POSTGRES; read line",
    ]
    with spawn(script, logs, stdin=subprocess.PIPE) as process:
        cluster = Cluster(int(process.wait_for_log(r":(\d+)/postgres")[1]), folder)
        for statement in ["ROLE toolgate LOGIN", "ROLE serving LOGIN", "DATABASE toolgate OWNER toolgate"]:
            cluster.sql("postgres", f"CREATE {statement}")
        cluster.configure()
        try:
            yield cluster
        finally:
            process.child.communicate(b"\n", timeout=30)
