"""Writes track_tagger.onnx, the model of the ROOT examples: tools/python models/examples/make_track_tagger.py.

It is a Deep Sets network with a jagged input and two outputs: from the (pt, eta, phi) of any number of tracks and the
event's (met, vertices), it gives a score for the event and a weight for each track. Its weights are seeded random
numbers, not trained ones.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
track_tagger (float[n,3] tracks, float[1,2] event) => (float[1,1] score, float[n,1] weights) <int64[1] rows = {0}> {
  embedded = MatMul(tracks, embed)
  hidden = Tanh(embedded)
  attention = MatMul(hidden, attend)
  weights = Sigmoid(attention)
  weighted = Mul(hidden, weights)
  pooled = ReduceSum(weighted, rows)
  features = Concat<axis = 1>(pooled, event)
  logit = MatMul(features, decide)
  score = Sigmoid(logit)
}
"""

if __name__ == "__main__":
    random = np.random.default_rng(seed=1)
    model = onnx.parser.parse_model(GRAPH)
    for name, shape, scale in ("embed", (3, 16), 0.3), ("attend", (16, 1), 0.5), ("decide", (18, 1), 0.1):
        values = random.normal(scale=scale, size=shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).with_name("track_tagger.onnx"))
