"""Starts the gateway and its peers, and reads what they saw."""

import os
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PEER_SOURCES = Path(__file__).parent.parent / "peers"


def setting(name: str) -> str:
    if name not in os.environ:
        raise RuntimeError(f"{name} is not set; start these tests with tests/interop/run")
    return os.environ[name]


def installed(path: str) -> Path:
    """A file that `install-peers` put in place."""
    return Path(setting("TOOLGATE_PEERS"), path)
