"""tools/gpu-check: prepare.py makes a bundle where sofie-gen builds, and __main__.py runs it where there is a GPU."""
