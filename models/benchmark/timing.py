"""Times several programs in alternating rounds, so that a change in the machine's load meets them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

ROUNDS = 15
ROUND_SECONDS = 0.03
SLOW_SECONDS = 0.3  # A call that takes longer joins only the first few rounds.
SLOW_ROUNDS = 3

Repeat = Callable[[int], object]
"""Runs a program this many times."""


@dataclass(frozen=True)
class Timings:
    rounds: dict[str, list[float]]
    """Seconds per call, by program."""

    def seconds(self, name: str) -> float:
        return statistics.median(self.rounds[name])

    def ratio(self, name: str, other: str) -> float:
        """The median over rounds of the time of `name` divided by that of `other`."""
        return statistics.median(a / b for a, b in zip(self.rounds[name], self.rounds[other], strict=False))


def _seconds(repeat: Repeat, count: int, clock: Callable[[], float]) -> float:
    start = clock()
    repeat(count)
    return clock() - start


def time_side_by_side(programs: Mapping[str, Repeat], clock: Callable[[], float] = time.perf_counter) -> Timings:
    counts, rounds = {}, {}
    for name, repeat in programs.items():
        repeat(1)
        counts[name] = 1
        while (seconds := _seconds(repeat, counts[name], clock)) < ROUND_SECONDS:
            counts[name] *= 2
        rounds[name] = SLOW_ROUNDS if seconds > SLOW_SECONDS else ROUNDS

    timings = Timings({name: [] for name in programs})
    for round_index in range(ROUNDS):
        for name, repeat in programs.items():
            if round_index < rounds[name]:
                timings.rounds[name].append(_seconds(repeat, counts[name], clock) / counts[name])
    return timings
