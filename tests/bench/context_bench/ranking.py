"""How often search finds a relevant tool, with each set alone in a gateway."""

from context_bench.client import HITS
from context_bench.data import Data, SearchSet
from context_bench.report import RANKINGS, print_table
from context_bench.rig import Rig


def hit_rates(rig: Rig, labelled: SearchSet, ranking: str) -> str:
    first = within = 0
    with rig.serve(labelled.servers, ranking) as gateway:
        for query in labelled.queries:
            hits = [(hit["server"], hit["name"]) for hit in gateway.client.search(query.text, ranking)]
            first += not query.relevant.isdisjoint(hits[:1])
            within += not query.relevant.isdisjoint(hits)
    return " / ".join(f"{100 * count / len(labelled.queries):.1f}" for count in (first, within))


def measure(rig: Rig, data: Data) -> None:
    rows = [
        [each.name, f"{sum(server.size for server in each.servers):,}", f"{len(each.queries):,}"]
        + [hit_rates(rig, each, ranking) for ranking in rig.rankings]
        for each in data.sets
    ]
    head = ["Set", "Tools", "Queries", *(RANKINGS[ranking] for ranking in rig.rankings)]
    print_table(f"Each set searched alone, as hit@1 / hit@{HITS} in percent:", head, rows)
