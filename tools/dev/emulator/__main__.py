"""Takes the folder of Bochs, a processor, and a program with its arguments."""

import contextlib
import signal
import sys
from pathlib import Path

from tools.dev.emulator.linux import Ended, Process
from tools.dev.emulator.machine import Machine

if len(sys.argv) < 4:
    sys.exit("usage: tools/dev/emulate PROCESSOR PROGRAM [ARGUMENT...]")
_, bochs, processor, *arguments = sys.argv
signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
try:
    with contextlib.closing(Machine(Path(bochs), processor)) as machine:
        Process(machine, arguments).run()
except Ended as end:
    if (status := end.args[0]) < 0:
        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    sys.exit(status)
except (OSError, RuntimeError) as error:
    print(f"emulate: {error}", file=sys.stderr)
    sys.exit(125)  # As for env and timeout, it is no status that programs use.
