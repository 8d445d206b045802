"""`oidc-provider`, the company's identity provider."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from harness import installed
from harness.process import spawn
from harness.tls import Certificates

ISSUER_NAME = "corp"


@dataclass
class Caller:
    principal: str
    token: str


@dataclass
class Provider:
    url: str
    http: httpx2.Client

    def new_caller(self, audience: str, groups: list[str]) -> Caller:
        """A principal that no other test uses, so that its audit trail is this test's alone."""
        metadata = {"grant_types": ["client_credentials"], "response_types": [], "groups": groups}
        client = self.http.post("/reg", json=metadata).raise_for_status().json()
        granted = self.http.post(
            "/token",
            auth=(client["client_id"], client["client_secret"]),
            data={"grant_type": "client_credentials", "resource": audience},
        )
        token = granted.raise_for_status().json()["access_token"]
        return Caller(f"user:{ISSUER_NAME}/{client['client_id']}", token)


@contextmanager
def start_provider(folder: Path, certificates: Certificates) -> Iterator[Provider]:
    with spawn(["node", installed("js/provider.js"), certificates.cert, certificates.key], folder) as process:
        url = process.wait_for_log(r"listening at (\S+)\n")[1]
        with certificates.http_client(url) as http:
            yield Provider(url, http)
