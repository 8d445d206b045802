"""nginx as a load balancer: it ends TLS, and takes its upstreams in turn."""

import json
import os
import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from string import Template

from harness import PEER_SOURCES
from harness.process import Process, spawn
from harness.tls import Certificates

WHOLE_HOST = "location / { proxy_pass http://replicas; }"


@dataclass
class Request:
    path: str
    revision: str
    session: str
    # Several, with commas between, if nginx had to try again.
    upstream: str


@dataclass
class Nginx:
    process: Process
    folder: Path
    settings: dict[str, object]

    def route_to(self, ports: Sequence[int]) -> None:
        """As an ingress controller does when endpoints change. Running requests go on."""
        reloads = self._reloads()
        _configure(self.folder, self.settings, ports)
        self.process.child.send_signal(signal.SIGHUP)
        self.process.wait_for("the reload", lambda: self._reloads() > reloads)

    def requests(self) -> list[Request]:
        """Those that have ended, in that order."""
        *lines, _unfinished = (self.folder / "access.log").read_text(errors="replace").split("\n")
        return [Request(**json.loads(line)) for line in lines]

    def _reloads(self) -> int:
        return self.process.log().count("gracefully shutting down")


def _configure(folder: Path, settings: dict[str, object], ports: Sequence[int]) -> None:
    servers = " ".join(f"server 127.0.0.1:{port} max_fails=0;" for port in ports)
    template = Template((PEER_SOURCES / "nginx.conf").read_text())
    (folder / "nginx.conf").write_text(template.safe_substitute(settings, SERVERS=servers))


@contextmanager
def start_nginx(
    folder: Path, certificates: Certificates, port: int, ports: Sequence[int], locations: str = WHOLE_HOST
) -> Iterator[Nginx]:
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        raise RuntimeError("no `nginx` on PATH or in /usr/sbin; install Debian's nginx-light")
    # Root's workers would run as nobody, who can't enter the test's folder.
    user = "user root;" if os.geteuid() == 0 else ""
    settings = {"USER": user, "PORT": port, "CERT": certificates.cert, "KEY": certificates.key}
    settings["LOCATIONS"] = locations
    _configure(folder, settings, ports)
    with spawn([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder) as process:
        process.wait_for_log("start worker process ")
        yield Nginx(process, folder, settings)
