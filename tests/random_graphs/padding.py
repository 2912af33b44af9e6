"""Graphs whose inputs are padded lists. They must give the same bits when no row is skipped."""

from collections.abc import Sequence

import numpy as np

from tests.harness.arrays import Array
from tests.random_graphs.draft import Draft
from tests.random_graphs.graph import Extent, Graph, Tensor


class PaddedGraph(Graph):
    other_build = ("-DSOFIE_NO_SKIP",)


class PaddedDraft(Draft):
    def __init__(self, seed: int):
        super().__init__(seed)
        self._padding: dict[int, Array] = {}

    def input(self, shape: Sequence[Extent], below: Extent | None = None, wraps: bool = False) -> Tensor:
        """Axes of one length are padded at the same places, in all inputs.

        A few elements of the padding stay as they were. Each shows an input, or a part of one, that is not compared.
        """
        x = super().input(shape, below, wraps)
        filler = self.choice([0.0, 0.0, -0.0, 0.5]) if x.dtype.kind == "f" else 0
        for value in x.values:
            strays = {place: value.flat[place] for place in self._stray_places(value.size)}
            for axis, length in enumerate(value.shape):
                if length == max(value.shape) or self.chance(0.3):
                    np.moveaxis(value, axis, 0)[self._padded_places(length)] = filler
            value.flat[list(strays)] = list(strays.values())
        return x

    def _stray_places(self, size: int) -> list[int]:
        return [self.randint(0, size - 1) for _ in range(min(size, 3))]

    def _padded_places(self, length: int) -> Array:
        places, real = np.arange(length), self.choice([0, 1, length // 4, length // 4, length // 2])
        scattered = places // self.randint(1, 40) % 4 != 1
        return self._padding.setdefault(length, self.choice([places >= real, places < length - real, scattered]))
