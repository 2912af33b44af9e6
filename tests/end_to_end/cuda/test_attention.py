"""Attention's guards and maps after the softmax, with one stretch of keys and with two."""

import numpy as np
import pytest

from tests.end_to_end.fast_paths.test_attention_masks import PADDED, heads, padding
from tests.end_to_end.support import with_models

pytestmark = [pytest.mark.compiled, pytest.mark.cuda]


@with_models({name: PADDED[name] for name in ("causal_operator", "guarded_and_shifted", "safe_softmax_by_sum")})
def test_padding(model):
    model.check(*heads(21), padding(21))
    model.check(*(x[1:2] for x in heads(260)), [np.arange(260) != 2])
