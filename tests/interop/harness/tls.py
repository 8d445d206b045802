"""A private certificate authority, and a certificate from it for 127.0.0.1."""

import ssl
from pathlib import Path

import httpx2
import trustme


class Certificates:
    def __init__(self, folder: Path) -> None:
        self.authority = folder / "ca.pem"
        self.cert = folder / "cert.pem"
        self.key = folder / "key.pem"
        authority = trustme.CA()
        leaf = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(self.authority)
        leaf.cert_chain_pems[0].write_to_path(self.cert)
        leaf.private_key_pem.write_to_path(self.key)

    def http_client(self, url: str, headers: dict[str, str] | None = None) -> httpx2.Client:
        trust = ssl.create_default_context(cafile=self.authority)
        return httpx2.Client(base_url=url, headers=headers, verify=trust, trust_env=False, timeout=30)
