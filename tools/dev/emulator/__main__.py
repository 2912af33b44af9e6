"""What tools/dev/emulate runs, once Bochs is there."""

import contextlib
import sys
from pathlib import Path

from linux import Process
from machine import Machine

if len(sys.argv) < 4:
    sys.exit("usage: tools/dev/emulate PROCESSOR PROGRAM [ARGUMENT...]")
_, bochs, processor, *arguments = sys.argv
try:
    with contextlib.closing(Machine(Path(bochs), processor)) as machine:
        Process(machine, arguments).run()
except (OSError, RuntimeError) as error:
    print(f"emulate: {error}", file=sys.stderr)
    sys.exit(125)  # As for env and timeout, it is no status that programs use.
