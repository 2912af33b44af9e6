"""Runs sofie-gen as a user would, in the working directory."""

import subprocess

from tests.harness.commands import QUICK_FLAGS, SOFIE_GEN

QUICK = "--cxxflags=" + " ".join(QUICK_FLAGS)


def sofie_gen(*arguments, status=0, **options):
    done = subprocess.run([SOFIE_GEN, *arguments], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done
