"""Follows a page of the manual from its own text, as a reader would, so that the page can't drift.

    with follow("docs/tutorial.md", tmp_path, ports=[8080, 9000], hooks={"sign-in": sign_in}) as reader:
        ...  # The whole page has run, and its background commands are still up.

A `bash` block is run. All blocks share one shell, so `cd` and `export` carry over, and the page fails if
any command does. The shell starts in an empty folder, which is also its home. `toolgate` is on its path.

A `text` block is the output of the `bash` block before it, if no other block and no heading stands between
them. Each of its lines must be a whole line of what the commands printed, in the same order. Other lines
may come between, any run of spaces matches any other, and `…` matches anything within a line.

Other blocks, such as `sh`, `yaml` and `json`, are only shown. A comment on a line of its own, which the
rendered page hides, changes what happens to the next block:

    <!-- file: PATH -->      Write the block to PATH, from the shell's current folder.
    <!-- append: PATH -->    Add the block to the end of PATH.
    <!-- background -->      The reader leaves this running in another terminal. The page goes on once the
                             output has appeared. A command that ends with `&` needs no comment.
    <!-- fails -->           A command in the block must fail.
    <!-- retry -->           Repeat the block until it succeeds with its output, as after a reload.
    <!-- meanwhile: NAME --> Call the hook NAME while the block runs, as for a login that waits for a browser.
    <!-- not output -->      This `text` block is not output.

One comment stands alone, where the prose tells the reader to do something outside the shell:

    <!-- hook: NAME -->      Call the hook NAME now.

A hook takes the `Reader`, and every hook that is given must be used. In all blocks, each of `ports` becomes
a free port wherever it stands as a whole number, and each key of `replace` becomes its value. Use `replace`
for hosts, and for commands that would download what `install-peers` has installed.
"""

import os
import re
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness import installed, setting
from harness.process import Process, free_ports, spawn

REPOSITORY = Path(__file__).parents[3]
MARKS = {"file", "append", "background", "fails", "retry", "meanwhile", "not output", "hook"}
PIECE = re.compile(
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```$"
    r"|^ *<!-- (?P<mark>[a-z ]+?)(?:: (?P<value>[^\n]+?))? -->$"
    r"|^(?P<heading>#+ )",
    re.MULTILINE | re.DOTALL,
)

Hook = Callable[["Reader"], object]


@dataclass
class Step:
    line: int
    marks: dict[str, str]
    language: str = ""
    text: str = ""
    shown: list[str] = field(default_factory=list)


def steps_of(page: str) -> list[Step]:
    steps: list[Step] = []
    marks: dict[str, str] = {}
    commands: Step | None = None
    for piece in PIECE.finditer(page):
        line = page.count("\n", 0, piece.start()) + 1
        if piece["heading"]:
            commands = None
        elif piece["mark"] == "hook":
            steps.append(Step(line, {"hook": piece["value"]}))
        elif piece["mark"]:
            assert piece["mark"] in MARKS, f"line {line}: `{piece['mark']}` is none of {sorted(MARKS)}"
            marks[piece["mark"]] = piece["value"] or ""
        else:
            text = re.sub(f"(?m)^{piece['indent']}", "", piece["text"])
            if piece["language"] == "text" and commands and not marks:
                commands.shown = [shown for shown in text.splitlines() if shown.strip()]
            else:
                steps.append(Step(line, marks, piece["language"], text))
            commands, marks = steps[-1] if piece["language"] == "bash" else None, {}
    return steps


def first_missing(shown: Sequence[str], output: str) -> str | None:
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in shown:
        pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("…"))
        if not any(re.fullmatch(pattern, candidate) for candidate in printed):
            return line
    return None


class Reader:
    """The reader's shell. `ports` maps each port of the page to the one in use."""

    def __init__(self, shell: Process, ports: Mapping[int, int], replace: Mapping[str, str]) -> None:
        self.ports, self._shell, self._replace = ports, shell, replace
        self._scripts = shell.log_file.parent
        self._count = 0
        self._latest = self._scripts / "0"

    def localize(self, text: str) -> str:
        """Text of the page, such as a URL, with this run's ports and replacements."""
        pieces = [*map(re.escape, sorted(self._replace, key=len, reverse=True)), r"\b\d+\b"]
        ports = {str(shown): str(used) for shown, used in self.ports.items()}
        values = ports | dict(self._replace)
        return re.sub("|".join(pieces), lambda found: values.get(found[0], found[0]), text)

    def output(self) -> str:
        """What the page's latest `bash` block has printed so far."""
        return printed_by(self._latest)

    def wait_for_output(self, pattern: str) -> re.Match[str]:
        what = f"`{pattern}` in {self._latest}.out"
        return self._shell.wait_for(what, lambda: re.search(pattern, self.output()))

    def run(self, commands: str) -> str:
        """Runs a test's own commands in the reader's shell, unchanged, and returns what they printed."""
        script = self._start(commands)
        assert self._status(script) == 0, f"{commands}\nfailed:\n{printed_by(script)}"
        return printed_by(script)

    def folder(self) -> Path:
        return Path(self.run("pwd").strip())

    def take(self, step: Step, hooks: Mapping[str, Hook]) -> None:
        if "hook" in step.marks:
            hooks[step.marks["hook"]](self)
        elif name := step.marks.get("file") or step.marks.get("append"):
            path = self.folder() / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w" if "file" in step.marks else "a") as file:
                file.write(self.localize(step.text))
        elif step.language == "bash":
            self._take_commands(step, hooks)

    def _take_commands(self, step: Step, hooks: Mapping[str, Hook]) -> None:
        commands, shown = self.localize(step.text), [self.localize(line) for line in step.shown]
        if "background" in step.marks:
            commands = f"(\n{commands}) &\n"
        keeps_running = re.search(r"(?m)(?<!&)&\s*(#.*)?$", commands)

        def attempt() -> bool:
            self._latest = self._start(commands)
            if "meanwhile" in step.marks:
                hooks[step.marks["meanwhile"]](self)
            return (self._status(self._latest) != 0) == ("fails" in step.marks)

        def is_shown() -> bool:
            return first_missing(shown, self.output()) is None

        if "retry" in step.marks:
            self._shell.wait_for("the block to succeed", lambda: attempt() and is_shown())
        else:
            assert attempt(), "no command failed" if "fails" in step.marks else "a command failed"
        if keeps_running:
            self._shell.wait_for("the output that the page shows", is_shown)
        assert is_shown(), f"this line was not printed: {first_missing(shown, self.output())}"

    def _start(self, commands: str) -> Path:
        self._count += 1
        script = self._scripts / str(self._count)
        script.write_text(commands)
        script.with_suffix(".out").touch()
        path = shlex.quote(str(script))
        line = f"_failed=0; source {path} </dev/null >>{path}.out 2>&1; echo $_failed >{path}.status\n"
        assert self._shell.child.stdin
        self._shell.child.stdin.write(line.encode())
        self._shell.child.stdin.flush()
        return script

    def _status(self, script: Path) -> int:
        status = script.with_suffix(".status")
        return int(self._shell.wait_for(f"{script} to end", lambda: status.exists() and status.read_text()))


def printed_by(script: Path) -> str:
    output = script.with_suffix(".out")
    return output.read_text(errors="replace") if output.exists() else ""


@contextmanager
def follow(
    page: str,
    folder: Path,
    *,
    ports: Sequence[int] = (),
    replace: Mapping[str, str] | None = None,
    hooks: Mapping[str, Hook] | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Reader]:
    """Runs `page`, a path from the repository's root, in `folder`/home. Leaving ends all that it started."""
    steps, hooks = steps_of((REPOSITORY / page).read_text()), hooks or {}
    assert any(step.language == "bash" for step in steps), f"{page} has no bash block"
    named = {step.marks[mark] for step in steps for mark in ("hook", "meanwhile") if mark in step.marks}
    assert named == set(hooks), f"{page} names the hooks {sorted(named)}"

    home, scripts, programs = folder / "home", folder / "shell", folder / "bin"
    for made in (home, scripts, programs):
        made.mkdir(parents=True, exist_ok=True)
    (programs / "toolgate").symlink_to(Path(setting("TOOLGATE_BIN")).resolve())
    path = os.pathsep.join([str(programs), str(installed("conda/bin")), os.environ["PATH"]])
    variables = {"HOME": str(home), "PATH": path, **(env or {})}
    bash = ["bash", "--norc", "-o", "pipefail"]
    # In a session of its own, so that one signal reaches every command that the page left running.
    with spawn(bash, scripts, variables, cwd=home, stdin=subprocess.PIPE, start_new_session=True) as shell:
        try:
            reader = Reader(shell, dict(zip(ports, free_ports(len(ports)), strict=True)), replace or {})
            reader.run("trap '_failed=$?' ERR")
            for step in steps:
                try:
                    reader.take(step, hooks)
                except Exception as error:
                    error.add_note(f"{page}:{step.line}\n{step.text}\nThe latest output:\n{reader.output()}")
                    raise
            yield reader
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.child.pid, signal.SIGKILL)
