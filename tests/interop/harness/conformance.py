"""The official conformance suite, and the shim that lets it reach the gateway."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import installed
from harness.process import spawn
from harness.tls import Certificates

PACKAGE = "js/node_modules/@modelcontextprotocol/conformance"

# The suite takes over a second to start, so beyond this many scenarios one run of them all is quicker.
FEW_SCENARIOS = 5
PATIENCE_SECONDS = 600


@dataclass
class Check:
    id: str
    status: str
    message: str

    @property
    def is_fault(self) -> bool:
        """Stricter than the suite, to which a lost notification is a warning and a lost capability a skip."""
        return self.status not in ("SUCCESS", "INFO")

    def __str__(self) -> str:
        return f"{self.status} {self.id}: {self.message[:300]}"


def required(revision: str) -> list[str]:
    """The server scenarios that count towards a revision's score."""
    return re.findall(r"^  - (\S+)$", _section(revision, "server"), re.MULTILINE)


def unscored(revision: str) -> list[str]:
    """The server scenarios that run with a revision's requirements, but can't fail them."""
    return re.findall(r"scenario: (\S+)\s+leg: server", _section(revision, "not_scored"))


def _section(revision: str, key: str) -> str:
    requirements = installed(f"{PACKAGE}/requirements/{revision}.yaml").read_text()
    return re.split(r"\n\w", requirements.partition(f"\n{key}:")[2])[0]


@contextmanager
def start_shim(folder: Path, certificates: Certificates, gateway_url: str, token: str) -> Iterator[str]:
    """Gives the origin that stands for the gateway's."""
    env = {"TOKEN": token, "NODE_EXTRA_CA_CERTS": str(certificates.authority)}
    with spawn(["node", installed("js/shim.js"), gateway_url], folder, env) as process:
        yield process.wait_for_log(r"listening at (\S+)\n")[1]


def run_suite(folder: Path, url: str, revision: str, scenarios: Sequence[str]) -> None:
    """Runs at least `scenarios`. The exit code ignores the unscored ones, so only `read_checks` judges."""
    selections = [["--requirements", revision]]
    if len(scenarios) <= FEW_SCENARIOS:
        selections = [["--scenario", name, "--spec-version", revision, "--force"] for name in scenarios]
    command = ["node", str(installed(f"{PACKAGE}/dist/index.js")), "server", "--url", url, "-o", str(folder)]
    for selection in selections:
        with spawn(command + selection, folder) as process:
            process.child.wait(PATIENCE_SECONDS)


def run_authorization(
    folder: Path, certificates: Certificates, options: Sequence[str], browse: Callable[[str], object]
) -> None:
    """Runs every scenario, since the code grant takes its endpoints from the one before it."""
    command = ["node", str(installed(f"{PACKAGE}/dist/index.js")), "authorization", "-o", str(folder)]
    with spawn([*command, *options], folder, {"NODE_EXTRA_CA_CERTS": str(certificates.authority)}) as process:
        browse(process.wait_for_log(r"Access the following URL.*\n(\S+)\n")[1])
        process.child.wait(PATIENCE_SECONDS)


def read_checks(folder: Path, scenario: str, role: str = "server") -> list[Check]:
    # The date in the pattern keeps a name from matching the longer names that start with it.
    reports = folder.glob(f"{role}-{scenario}-????-??-??T*/checks.json")
    checks = [
        Check(check["id"], check["status"], check.get("errorMessage") or json.dumps(check.get("details")))
        for report in reports
        for check in json.loads(report.read_text())
    ]
    return checks or [Check(scenario, "FAILURE", "the suite reported no checks; see its output.log")]
