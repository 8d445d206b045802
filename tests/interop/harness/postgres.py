"""What stands around a company's PostgreSQL: a standby, a PgBouncer, an address that moves, and TLS."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import installed
from harness.cluster import Cluster
from harness.process import free_ports, spawn
from harness.tls import Certificates
from harness.waiting import wait_for


@contextmanager
def postgres_folder() -> Iterator[Path]:
    """PostgreSQL and PgBouncer refuse to run as root, and their user can't enter root's folders."""
    with tempfile.TemporaryDirectory(prefix="toolgate-postgres.", dir="/tmp") as folder:
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        yield Path(folder)


@contextmanager
def start_standby(primary: Cluster) -> Iterator[Cluster]:
    [port] = free_ports(1)
    control = [*primary.program("pg_ctl"), "--pgdata", "data", "--silent"]
    copy = [*primary.program("pg_basebackup"), "--pgdata", "data", "--dbname", primary.url("postgres")]
    with postgres_folder() as folder:
        subprocess.run(
            [*copy, "--write-recovery-conf", "--checkpoint=fast", "--no-sync"], cwd=folder, check=True
        )
        subprocess.run([*control, "start", "--log", "log", "--options", f"-p {port}"], cwd=folder, check=True)
        try:
            # So that a promotion loses no commit.
            set_everywhere(primary, "synchronous_standby_names", "*")
            state = "SELECT sync_state FROM pg_stat_replication"
            wait_for("the standby", lambda: primary.sql("postgres", state) == "sync")
            yield Cluster(port, primary.folder)
        finally:
            subprocess.run([*control, "stop", "--mode", "immediate"], cwd=folder, check=True)


def promote(standby: Cluster) -> None:
    assert standby.sql("postgres", "SELECT pg_promote()") == "t"


def set_everywhere(cluster: Cluster, name: str, value: str) -> None:
    """For the open connections too."""
    assert cluster.sql("postgres", f"ALTER SYSTEM SET {name} = '{value}'") == "ALTER SYSTEM"
    cluster.sql("postgres", "SELECT pg_reload_conf()")
    wait_for(name, lambda: cluster.sql("postgres", f"SHOW {name}") == value)


def turn_on_tls(cluster: Cluster, certificates: Certificates) -> None:
    data = Path(cluster.sql("postgres", "SHOW data_directory"))
    for source, name in [(certificates.cert, "server.crt"), (certificates.key, "server.key")]:
        shutil.copy(source, data / name)
        (data / name).chmod(0o600)
        shutil.chown(data / name, data.owner())
    set_everywhere(cluster, "ssl", "on")


@contextmanager
def start_pgbouncer(cluster: Cluster, is_recent: bool, **settings: object) -> Iterator[str]:
    """Gives its URL. The system's own may be from before 1.21, which first kept prepared statements."""
    program = installed("debian/pgbouncer") if is_recent else Path("/usr/sbin/pgbouncer")
    [port] = free_ports(1)
    with postgres_folder() as folder:
        (folder / "users").write_text('"toolgate" "secret"\n')
        own = {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_file": folder / "users",
        }
        lines = ["[databases]", f"toolgate = host=127.0.0.1 port={cluster.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in (own | settings).items()]
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        user = ["--user", "postgres"] if os.geteuid() == 0 else []
        (logs := cluster.folder / f"pgbouncer-{port}").mkdir()
        with spawn([program, *user, folder / "pgbouncer.ini"], logs) as process:
            process.wait_for_port(port)
            yield f"postgres://toolgate:secret@127.0.0.1:{port}/toolgate"


class MovingAddress:
    """As with a name in DNS, new connections go to `target`, and open ones stay where they are."""

    def __init__(self, target: int) -> None:
        self.target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[client], daemon=True).start()

    def _relay(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as server:
            replies = threading.Thread(target=_copy, args=[server, client], daemon=True)
            replies.start()
            _copy(client, server)
            replies.join()


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
