"""What a bundle holds: programs to compile, and trials to run with them. Paths are relative to the bundle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tests.harness.commands import BUILD

DEFAULT_BUNDLE = BUILD / "gpu-check.zip"


@dataclass(frozen=True)
class Trial:
    """One run of one model. `data` is the stem of its files: .in, .expected and perhaps .cpu, the CPU's bits."""

    name: str
    mode: str
    source: str
    position: int
    """Of the model in that program."""
    data: str
    types: list[str]
    """Of the outputs."""
    tolerance: dict[str, Any]
    group: str
    """Of a workload. A case has none."""
    network: str
    """Its name in models/benchmark/networks.py."""
    input_types: list[str]

    def __repr__(self) -> str:
        return f"{Path(self.data).name} ({self.mode})"


def save_plan(trials: list[Trial], folder: Path) -> None:
    (folder / "plan.json").write_text(json.dumps([asdict(trial) for trial in trials]))


def load_plan(folder: Path) -> list[Trial]:
    return [Trial(**fields) for fields in json.loads((folder / "plan.json").read_text())]
