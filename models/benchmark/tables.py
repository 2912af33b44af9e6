"""Markdown tables."""

import math
from collections.abc import Iterable, Sequence


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(labels: Sequence[str], figures: Sequence[str]) -> None:
    print()
    print_row([*labels, *figures])
    print_row(["---"] * len(labels) + ["---:"] * len(figures))


def figure(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}" if value else "0"
