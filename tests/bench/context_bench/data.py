"""Reads the data folder.

`openapi/manifest.tsv` has a row for each API description, with its `file` and how many `operations` it has.
Each folder of `search/` has `tools.json`, an array of definitions that each name their `server`, and
`queries.jsonl`, whose lines have a `query` and its `relevant` tools as `server/name`.
"""

import csv
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import Json

LONGEST_NAME = 32


@dataclass
class Server:
    """A REST server if it has a description's path, and otherwise an MCP server with these tools."""

    name: str
    size: int
    tools: list[Json] = field(default_factory=list)
    openapi: Path | None = None

    def copy(self, number: int) -> "Server":
        suffix = f"-{number}"
        return replace(self, name=self.name[: LONGEST_NAME - len(suffix)] + suffix)


@dataclass
class Query:
    text: str
    relevant: set[tuple[str, str]]


@dataclass
class SearchSet:
    name: str
    servers: list[Server]
    queries: list[Query]


@dataclass
class Data:
    sets: list[SearchSet]
    apis: list[Server]

    def servers(self) -> list[Server]:
        return [server for each in self.sets for server in each.servers] + self.apis

    def queries(self) -> list[str]:
        return [query.text for each in self.sets for query in each.queries]


def server_name(label: str) -> str:
    return re.sub("[^a-z0-9]+", "-", label.lower())[:LONGEST_NAME].strip("-")


def read_set(folder: Path) -> SearchSet:
    catalogs = defaultdict(list)
    for tool in json.loads((folder / "tools.json").read_bytes()):
        catalogs[tool.pop("server")].append(tool)
    labels = {
        f"{label}/{tool['name']}": (server_name(label), tool["name"])
        for label, tools in catalogs.items()
        for tool in tools
    }
    rows = map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines())
    return SearchSet(
        folder.name,
        [Server(server_name(label), len(tools), tools) for label, tools in catalogs.items()],
        [Query(row["query"], {labels[label] for label in row["relevant"]}) for row in rows],
    )


def read_apis(folder: Path) -> list[Server]:
    rows = csv.DictReader((folder / "manifest.tsv").read_text().splitlines(), delimiter="\t")
    return [
        Server(server_name(row["file"].split(".")[0]), int(row["operations"]), openapi=folder / row["file"])
        for row in rows
    ]


def read_data(folder: Path, chosen: list[str] | None) -> Data:
    found = sorted(file.parent.name for file in folder.glob("search/*/tools.json"))
    if not found:
        raise SystemExit(f"context: {folder} has no search/*/tools.json")
    if unknown := set(chosen or []) - set(found):
        raise SystemExit(f"context: no set {', '.join(sorted(unknown))}; there are {', '.join(found)}")
    sets = [read_set(folder / "search" / name) for name in found if not chosen or name in chosen]
    return Data(sets, read_apis(folder / "openapi"))
