"""Child processes that log to a file and always end."""

import os
import re
import socket
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self

from harness.waiting import PATIENCE_SECONDS, T, wait_for


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    log_file: Path

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        return self.wait_for(f"`{pattern}`", lambda: re.search(pattern, self.log()))

    def wait_for_port(self, port: int) -> None:
        def is_open() -> bool:
            with socket.socket() as connection:
                return connection.connect_ex(("127.0.0.1", port)) == 0

        self.wait_for(f"port {port}", is_open)

    def wait_for(self, what: str, probe: Callable[[], T | None], seconds: int = PATIENCE_SECONDS) -> T:
        """Gives up at once if the process has ended."""

        def while_alive() -> T | None:
            if self.child.poll() is not None:
                raise RuntimeError(f"exit code {self.child.returncode}; {self.log_file} says:\n{self.log()}")
            return probe()

        return wait_for(f"{what}; see {self.log_file}", while_alive, seconds)


def environment(home: Path, extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Nearly empty, so that a developer's proxy, OTEL_* or TOOLGATE_* settings change nothing."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), **(extra or {})}


@contextmanager
def spawn(
    command: Sequence[str | Path], folder: Path, env: Mapping[str, str] | None = None, **options: Any
) -> Iterator[Process]:
    """Runs `command` in `folder`, where its output is kept. `options` go to `Popen`."""
    log_file = folder / "output.log"
    with log_file.open("ab") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": folder, **options}
        with subprocess.Popen(command, env=environment(folder, env), **options) as child:
            try:
                yield Process(child, log_file)
            finally:
                child.terminate()
                try:
                    child.wait(timeout=10)
                except subprocess.TimeoutExpired:
                    child.kill()


class Restartable(Generic[T]):
    """A peer that a test takes away and brings back. `start` must give it the same address each time."""

    def __init__(self, folder: Path, start: Callable[[Path], AbstractContextManager[T]]) -> None:
        self._folder, self._start, self._stack = folder, start, ExitStack()

    def __enter__(self) -> Self:
        self.running = self._stack.enter_context(self._start(self._folder))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self._stack.close()
        set_log_aside(self._folder)
        try:
            yield
        finally:
            self.__enter__()


def set_log_aside(folder: Path) -> None:
    """So that waiting for a line does not find that of an earlier start."""
    if (log_file := folder / "output.log").exists():
        log_file.rename(folder / f"output.{len(list(folder.glob('output.*')))}.log")


def free_ports(count: int) -> list[int]:
    """For servers that can't take port 0 and report what they got."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [held.getsockname()[1] for held in sockets]
    for held in sockets:
        held.close()
    return ports
