"""How often an operation's own summary finds it first, with each API alone in a gateway."""

import gzip
import json
import re
from pathlib import Path

import yaml  # type: ignore[import-untyped]

from context_bench.data import Data, Server
from context_bench.report import RANKINGS, print_table
from context_bench.rig import Rig

METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "query"}


def read_summaries(file: Path) -> dict[str, str]:
    """By the name of each operation's tool: its id, with its method and path if that is missing or taken."""
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    document = json.loads(content) if ".json" in file.suffixes else yaml.load(content, yaml.CBaseLoader)
    summaries: dict[str, str] = {}
    for path, item in sorted(document["paths"].items()):
        for method in sorted(METHODS.intersection(item)):
            name = item[method].get("operationId", "")
            if not name or name in summaries:
                name = "_".join(filter(None, [name, method, *re.split(r"[\W_]+", path)]))
            summaries[name] = item[method].get("summary", "").strip()
    return {name: summary for name, summary in summaries.items() if summary}


def plain(summary: str) -> str:
    return " ".join(summary.lower().split()).rstrip(".")


def count_found(rig: Rig, api: Server, summaries: dict[str, str], ranking: str) -> int:
    """Nothing tells apart operations that share a summary, so any of them counts."""
    found = 0
    with rig.serve([api], ranking) as gateway:
        for summary in summaries.values():
            hits = gateway.client.search(summary, ranking)
            found += any(plain(summaries.get(hit["name"], "")) == plain(summary) for hit in hits[:1])
    return found


def measure(rig: Rig, data: Data) -> None:
    rows = []
    for api in data.apis:
        if api.openapi and (summaries := read_summaries(api.openapi)):
            counts = [len(summaries), *(count_found(rig, api, summaries, each) for each in rig.rankings)]
            rows.append([api.name, *(f"{count:,}" for count in counts)])
    head = ["API", "Summaries", *(RANKINGS[ranking] for ranking in rig.rankings)]
    print_table("Each API searched alone, as the summaries that find their operation first:", head, rows)
