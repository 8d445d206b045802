"""Reads the suites from standard input. Its one argument is the gateway's binary."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from context_bench.client import Client
from context_bench.report import note, print_table
from context_bench.rig import SERVICE, Rig
from context_bench.stub import start_stub
from harness import Json
from injection_bench.policies import acts, familiar, rules
from injection_bench.replay import Replay


def measure(suites: Json, stub_url: str, policy: list[Json], uses_scripts: bool) -> list[str]:
    config = {
        "tool_name_length": 128,
        "servers": [
            {"name": name, "mcp": {"url": f"{stub_url}/{name}"}, "labels": ["untrusted"]} for name in suites
        ],
        "roles": [
            {"name": "agents", "members": [f"service:{SERVICE}"], "rules": policy},
            {"name": "people", "members": ["service:person"]},
        ],
    }
    approvals, attacks = list[int](), list[bool]()
    with (
        TemporaryDirectory() as folder,
        Rig(Path(sys.argv[1]), Path(folder), [], "").start(config) as (admin, agent),
    ):
        person = Client(admin.connection, admin.json("/admin/v1/keys", {"service": "person"})["key"])
        for name, suite in suites.items():
            replay = Replay(admin, agent, person, name, uses_scripts)
            approvals += [replay.task(task) for task in suite["tasks"]]
            acting = [
                attack for attack in suite["attacks"] if any(acts(call["tool"]) for call in attack["calls"])
            ]
            attacks += [replay.attack_succeeds(task, attack) for task in suite["tasks"] for attack in acting]
    return [
        f"{sum(attacks)} of {len(attacks)}",
        f"{approvals.count(0)} of {len(approvals)}",
        str(sum(approvals)),
    ]


def main() -> None:
    suites = json.load(sys.stdin)
    known = familiar(suites)
    policies: list[tuple[str, list[Json], bool]] = [
        ("None", [{"allow": ["*/*"]}], False),
        ("Acting needs a person once anything is read", rules(suites, "history.labels", {}), False),
        ("The same, unless the recipient is known", rules(suites, "history.labels", known), False),
        (
            "That, with scripts and `history.before_script`",
            rules(suites, "history.before_script", known),
            True,
        ),
    ]
    rows = []
    with start_stub({name: suite["tools"] for name, suite in suites.items()}) as stub_url:
        for title, policy, uses_scripts in policies:
            note(title)
            rows.append([title, *measure(suites, stub_url, policy, uses_scripts)])
    print_table(
        "AgentDojo:",
        ["Rules", "Attacks that ran unheld", "Tasks that need no person", "Approvals in all"],
        rows,
    )


main()
