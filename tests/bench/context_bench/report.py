"""Figures, as Markdown."""

import math
import sys
from collections.abc import Sequence

RANKINGS = {"keyword": "Keywords", "hybrid": "Hybrid"}


def note(progress: str) -> None:
    print(progress, file=sys.stderr)


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def print_table(caption: str, head: list[str], rows: list[list[str]]) -> None:
    first, *rest = (f"| {' | '.join(row)} |" for row in [head, *rows])
    print(caption, "", first, "|---" * len(head) + "|", *rest, "", sep="\n", flush=True)
