"""The command line. Tables go to standard output, and progress to standard error."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from context_bench import latency, ranking, scripts, summaries, tokens
from context_bench.data import read_data
from context_bench.rig import Rig

PARTS = ["tokens", "ranking", "summaries", "latency", "scripts"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/context",
        description="Measures what tools cost in context, and how well and how fast search finds them.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA_FOLDER", help="holds openapi/ and search/")
    add("--gateway", type=Path, metavar="PATH", help="a binary to use in place of a new release build")
    add("--part", action="append", choices=PARTS, help="run only this part; may be repeated")
    add("--set", action="append", metavar="NAME", help="use only this folder of search/; may be repeated")
    add("--keywords-only", action="store_true", help="leave out hybrid ranking")
    add("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="default: %(default)s")
    add("--keep", type=Path, metavar="FOLDER", help="keep the model, the embeddings and the last log here")
    add("--tools", type=int, default=10_000, metavar="N", help="latency's least tools; default: %(default)s")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    # An exit unwinds, which stops the gateway.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    data = read_data(options.data.resolve(), options.set)
    with tempfile.TemporaryDirectory(prefix="toolgate-context-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        rankings = ["keyword"] if options.keywords_only else ["keyword", "hybrid"]
        rig = Rig(options.gateway.resolve(), folder, rankings, options.model)
        parts = options.part or PARTS
        if "tokens" in parts:
            tokens.measure(rig, data)
        if "ranking" in parts:
            ranking.measure(rig, data)
        if "summaries" in parts:
            summaries.measure(rig, data)
        if "latency" in parts:
            latency.measure(rig, data, options.tools)
        if "scripts" in parts:
            scripts.measure(rig)


main()
