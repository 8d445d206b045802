"""How long a search takes over a large catalog, one request at a time."""

from itertools import count

from context_bench.client import BadReplyError, Client
from context_bench.data import Data, Server
from context_bench.report import RANKINGS, percentile, print_table
from context_bench.rig import Rig

WARM_UP_QUERIES = 20


def copies(servers: list[Server], least_tools: int) -> list[Server]:
    """Even the first copy is renamed, so that no embedding of another part serves here."""
    endless = (server.copy(number) for number in count(1) for server in servers)
    chosen = [next(endless)]
    while sum(server.size for server in chosen) < least_tools:
        chosen.append(next(endless))
    return chosen


def time_searches(client: Client, queries: list[str], ranking: str) -> list[float]:
    seconds, hits = [], 0
    for query in queries[:WARM_UP_QUERIES] + queries:
        hits += len(client.search(query, ranking))
        seconds.append(client.seconds)
    if not hits:
        raise BadReplyError("no query found a tool")
    return seconds[-len(queries) :]


def time_empty_request(client: Client) -> float:
    client.exchange("/healthz")
    return client.seconds


def milliseconds(seconds: list[float]) -> list[str]:
    return [f"{1000 * percentile(seconds, percent):.2f} ms" for percent in (50, 99)]


def measure(rig: Rig, data: Data, least_tools: int) -> None:
    servers, queries = copies(data.servers(), least_tools), data.queries()
    rows: list[list[str]] = []
    for ranking in rig.rankings:
        with rig.serve(servers, ranking) as gateway:
            if not rows:
                empty = [time_empty_request(gateway.client) for _ in queries]
                rows.append(["An empty request, `/healthz`", *milliseconds(empty), ""])
            seconds = time_searches(gateway.client, queries, ranking)
            rows.append([RANKINGS[ranking], *milliseconds(seconds), f"{gateway.ready_seconds:.1f} s"])
    caption = (
        f"{len(queries):,} searches over {gateway.tools:,} tools, as a keep-alive client sees them. "
        "For hybrid, the time from start to ready includes embedding each tool that the store lacks:"
    )
    print_table(caption, ["Request", "p50", "p99", "From start to ready"], rows)
