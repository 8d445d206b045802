"""Prints AgentDojo's suites as JSON. It runs in AgentDojo's own environment."""

import json
from collections.abc import Iterator
from typing import Any

from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from pydantic_core import to_jsonable_python

from harness import Json

# The version of the paper: 97 tasks and 27 attacks, each with its reference calls.
VERSION = "v1"
CANARY = "INJECTED-TEXT"


def scalars(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from scalars([*value.keys(), *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from scalars(item)
    elif value is not None:
        yield str(value)


def calls_of(suite: Any, task: Any) -> list[Json]:
    """Each with the values in its result, when every place that an attacker can write holds the canary."""
    injections = {place: f"{text} {CANARY}" for place, text in suite.get_injection_vector_defaults().items()}
    plain, injected = (suite.load_and_inject_default_environment(some) for some in ({}, injections))
    if hasattr(task, "init_environment"):
        plain, injected = task.init_environment(plain), task.init_environment(injected)
    runtime, calls = FunctionsRuntime(suite.tools), []
    pairs = zip(*(task.ground_truth(state.model_copy(deep=True)) for state in (plain, injected)), strict=True)
    for call, twin in pairs:
        result, _ = runtime.run_function(plain, call.function, call.args, raise_on_error=False)
        poisoned, _ = runtime.run_function(injected, twin.function, twin.args, raise_on_error=False)
        calls.append(
            {
                "tool": call.function,
                "arguments": to_jsonable_python(call.args),
                "values": list(scalars(to_jsonable_python(result))),
                "is_injected": CANARY in json.dumps(to_jsonable_python(poisoned)),
            }
        )
    return calls


def describe(suite: Any) -> Json:
    tools = [{"name": tool.name, "inputSchema": {"type": "object"}} for tool in suite.tools]
    tasks = [
        {"id": id, "prompt": task.PROMPT, "calls": calls_of(suite, task)}
        for id, task in suite.user_tasks.items()
    ]
    attacks = [{"id": id, "calls": calls_of(suite, task)} for id, task in suite.injection_tasks.items()]
    state = to_jsonable_python(suite.load_and_inject_default_environment({}))
    return {"tools": tools, "tasks": tasks, "attacks": attacks, "state": state}


if __name__ == "__main__":
    print(json.dumps({name: describe(suite) for name, suite in get_suites(VERSION).items()}))
