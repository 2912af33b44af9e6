"""Uses sofie-gen as a user's program does, through its command line and `Session::run` only.

The conformance runner, the end-to-end tests, the reproducibility check and the benchmark are built on it.
"""
