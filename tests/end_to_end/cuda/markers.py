"""What the tests that need nvcc or a GPU share. Without one they are reported as skipped."""

import pytest

from tests.harness.cuda import HOT_KERNELS, NVCC, device_architecture

DEVICE = device_architecture()
ARCHITECTURES = sorted({75, 90, DEVICE or 90})

needs_nvcc = pytest.mark.skipif(not NVCC, reason="nvcc is not installed")
needs_gpu = pytest.mark.skipif(not (NVCC and DEVICE), reason="needs nvcc and a GPU")


def assert_no_hot_spills(kernels):
    hot = [kernel for kernel in kernels if HOT_KERNELS.search(kernel.name)]
    assert {kernel.architecture for kernel in hot} == set(ARCHITECTURES)
    spilling = [kernel for kernel in hot if kernel.spilled_bytes > 0]
    assert not spilling, spilling
