"""A program that takes a line of JSON at a time, and answers with lines of JSON."""

import json
import os
import select
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Json
from harness.process import Process, spawn


@dataclass
class Driver:
    process: Process
    # Kept here because `select` does not see what a file object has read ahead.
    unread: bytes = b""

    def send(self, message: Json) -> None:
        pipe = self.process.child.stdin
        assert pipe is not None
        pipe.write(json.dumps(message).encode() + b"\n")
        pipe.flush()

    def receive(self) -> Json:
        self.process.wait_for("the driver's answer", self._has_line)
        line, _, self.unread = self.unread.partition(b"\n")
        return dict(json.loads(line))

    def _has_line(self) -> bool:
        pipe = self.process.child.stdout
        assert pipe is not None
        while select.select([pipe], [], [], 0)[0] and (more := os.read(pipe.fileno(), 1 << 20)):
            self.unread += more
        return b"\n" in self.unread


@contextmanager
def start_driver(command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> Iterator[Driver]:
    with spawn(command, folder, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Driver(process)
