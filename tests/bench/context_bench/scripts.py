"""What a script saves a model, and what it costs the gateway."""

import json
import time
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from context_bench.client import BadReplyError, Client
from context_bench.jobs import JOBS, Job
from context_bench.report import print_table
from context_bench.rig import Rig
from context_bench.tracker import start_tracker
from harness import Json
from harness.gitea import Gitea, start_gitea
from harness.tokens import count_tokens

SAMPLES = 100
CALLS_IN_A_SCRIPT = 200
# A model takes far longer than this between two scripts.
PAUSE_SECONDS = 0.05


@dataclass
class Conversation:
    """All that a model would write and read: each call's name and arguments, and the text of its result."""

    client: Client
    parts: list[object] = field(default_factory=list)
    round_trips: int = 0
    seconds: float = 0

    def call(self, tool: str, arguments: Json) -> Any:
        first, *notes = (block["text"] for block in self.client.call(tool, arguments)["content"])
        value = first if arguments.get("format") == "typescript" else json.loads(first)
        self.parts += [tool, arguments, value, *notes]
        self.round_trips += 1
        self.seconds += self.client.seconds
        return value


def job_row(client: Client, gitea: Gitea, job: Job) -> list[str]:
    direct, scripted = Conversation(client), Conversation(client)
    direct.call("describe_tools", {"names": job.tools})
    expected = job.by_calls(direct.call, job.prepare(gitea))
    scripted.call("describe_tools", {"names": job.tools, "format": "typescript"})
    answer = scripted.call("run_script", {"code": job.script(job.prepare(gitea))})
    if answer != expected or not answer:
        raise BadReplyError(f"{job.name}: the script gave {answer}, and the calls {expected}")
    before, after = (sum(count_tokens(way.parts)) for way in (direct, scripted))
    return [
        job.name,
        f"{direct.round_trips} → {scripted.round_trips}",
        f"{before:,} → {after:,}",
        f"{1 - after / before:.1%}",
        f"{direct.seconds * 1000:,.0f} → {scripted.seconds * 1000:,.0f} ms",
    ]


def cost_rows(client: Client) -> list[list[str]]:
    def millis(tool: str, arguments: Json, samples: int = SAMPLES, pause: float = 0) -> float:
        def once() -> float:
            time.sleep(pause)
            client.call(tool, arguments)
            return client.seconds * 1000

        return median(once() for _ in range(samples))

    one_call = {"code": "return await tools.tasks__get({id: 1})"}
    many = {
        "code": f"for (let i = 0; i < {CALLS_IN_A_SCRIPT}; i++) await tools.tasks__get({{id: 1}}); return 1"
    }
    timings = {
        "A direct call, after a pause": millis("tasks__get", {"id": 1}, pause=PAUSE_SECONDS),
        "A script of that one call, after a pause": millis("run_script", one_call, pause=PAUSE_SECONDS),
        "A direct call, back to back": millis("tasks__get", {"id": 1}),
        "A script of that one call, back to back": millis("run_script", one_call),
        f"Each of {CALLS_IN_A_SCRIPT} such calls in one script": millis("run_script", many, 9)
        / CALLS_IN_A_SCRIPT,
    }
    return [[name, f"{time:.2f} ms"] for name, time in timings.items()]


def measure(rig: Rig) -> None:
    (rig.folder / "gitea").mkdir(exist_ok=True)
    with start_tracker() as tracker, start_gitea(rig.folder / "gitea") as gitea:
        git = {"openapi": gitea.description_url, "base_url": gitea.api_url}
        servers = [
            {"name": "tasks", "rest": tracker},
            {"name": "git", "rest": git, "credential": {"bearer": gitea.token}},
        ]
        with rig.start({"servers": servers, "results": {"budget": 0}}) as (_, client):
            costs = cost_rows(client)
            jobs = [job_row(client, gitea, job) for job in JOBS]
    head = ["Job", "Round trips", "Tokens", "Fewer tokens", "Time, without the model's"]
    print_table("Call by call → as a script", head, jobs)
    print_table("Medians", ["Request", "Time"], costs)
