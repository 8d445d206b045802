"""Three jobs, each done call by call and as a script. Both ways must give the same answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from context_bench.tracker import PAGE, TASKS, TODAY
from harness import Json
from harness.gitea import Gitea

Call = Callable[[str, Json], Any]
ISSUES = 40

OVERDUE = f"""
const list = (_, i) => tools.tasks__list({{page: i + 1}});
const pages = await Promise.all([...Array({TASKS // PAGE})].map(list));
const tasks = await Promise.all(pages.flat().map(({{id}}) => tools.tasks__get({{id}})));
const overdue = tasks.filter((task) => task.due < "{TODAY}");
"""

SUMMARY = """
const lines = overdue.map((task) => `${task.id} ${task.due} ${task.title}`);
await tools.tasks__report({text: lines.join("\\n")});
return lines;
"""

COPY = """
for (const {title, notes} of overdue) await tools.git__issueCreateIssue({...repo, title, body: notes});
return overdue.length;
"""

TRIAGE = """
const issues = await tools.git__issueListIssues({...repo, limit: 50});
const threadOf = ({number}) => tools.git__issueGetComments({...repo, index: number});
const threads = await Promise.all(issues.map(threadOf));
const waiting = issues.filter((_, i) => threads[i].at(-1).body.endsWith("?")).map(({number}) => number);
for (const index of waiting) await tools.git__issueCreateComment({...repo, index, body: "We are on it."});
return waiting;
"""


@dataclass
class Job:
    name: str
    tools: list[str]
    # Makes what the job works on, anew for each run.
    prepare: Callable[[Gitea], Json]
    by_calls: Callable[[Call, Json], object]
    code: str

    def script(self, repository: Json) -> str:
        return (f"const repo = {json.dumps(repository)};" if repository else "") + self.code


def overdue_tasks(call: Call) -> list[Json]:
    listed = [task for page in range(TASKS // PAGE) for task in call("tasks__list", {"page": page + 1})]
    return [task for task in (call("tasks__get", {"id": one["id"]}) for one in listed) if task["due"] < TODAY]


def summarize(call: Call, _: Json) -> object:
    lines = [f"{task['id']} {task['due']} {task['title']}" for task in overdue_tasks(call)]
    call("tasks__report", {"text": "\n".join(lines)})
    return lines


def copy(call: Call, repository: Json) -> object:
    overdue = overdue_tasks(call)
    for task in overdue:
        call("git__issueCreateIssue", repository | {"title": task["title"], "body": task["notes"]})
    return len(overdue)


def with_threads(gitea: Gitea) -> Json:
    repository = gitea.new_repository()
    issues = "/repos/{owner}/{repo}/issues".format(**repository)
    for number in range(1, ISSUES + 1):
        gitea.http.post(
            issues, json={"title": f"Export {number} fails", "body": "It stops."}
        ).raise_for_status()
        remark = "Is there any news?" if number % 8 == 0 else "That fixed it."
        gitea.http.post(f"{issues}/{number}/comments", json={"body": remark}).raise_for_status()
    return dict(repository)


def triage(call: Call, repository: Json) -> object:
    numbers = [issue["number"] for issue in call("git__issueListIssues", repository | {"limit": 50})]
    threads = {number: call("git__issueGetComments", repository | {"index": number}) for number in numbers}
    waiting = [number for number, thread in threads.items() if thread[-1]["body"].endswith("?")]
    for number in waiting:
        call("git__issueCreateComment", repository | {"index": number, "body": "We are on it."})
    return waiting


JOBS = [
    Job(
        f"Report the overdue among {TASKS} tasks",
        ["tasks__list", "tasks__get", "tasks__report"],
        lambda _: {},
        summarize,
        OVERDUE + SUMMARY,
    ),
    Job(
        f"Answer the waiting among {ISSUES} Gitea issues",
        ["git__issueListIssues", "git__issueGetComments", "git__issueCreateComment"],
        with_threads,
        triage,
        TRIAGE,
    ),
    Job(
        "Copy the overdue tasks to Gitea",
        ["tasks__list", "tasks__get", "git__issueCreateIssue"],
        lambda gitea: dict(gitea.new_repository()),
        copy,
        OVERDUE + COPY,
    ),
]
