"""Trains likelihood_ratio.onnx, as simulation-based inference does: from simulated events, and from no formula.

The network takes (x, mean, width) and learns to tell events simulated with those parameters from those of a broad
reference sample. Its logit is then log p(x | mean, width) - log p(x | reference).
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx

WIDTHS = (3, 24, 24, 1)
STEPS, BATCH = 6000, 1024

random = np.random.default_rng(1)
weights = [random.normal(size=(a, b)) / np.sqrt(a) for a, b in pairwise(WIDTHS)]
biases = [np.zeros(b) for b in WIDTHS[1:]]
parameters = weights + biases
momenta, variances = ([np.zeros_like(p) for p in parameters] for _ in range(2))

for step in range(STEPS):
    mean, width = random.uniform(-1, 1, BATCH), random.uniform(0.6, 1.4, BATCH)
    is_simulated = np.arange(BATCH) % 2
    x = np.where(is_simulated, random.normal(mean, width), random.normal(0, 2, BATCH))
    layers = [np.stack([x, mean, width], axis=1)]
    for w, b in zip(weights[:-1], biases[:-1], strict=True):
        layers.append(np.tanh(layers[-1] @ w + b))
    error = (1 / (1 + np.exp(-(layers[-1] @ weights[-1] + biases[-1]))) - is_simulated[:, None]) / BATCH

    errors = [error]
    for w, layer in zip(weights[:0:-1], layers[:0:-1], strict=True):
        errors.insert(0, errors[0] @ w.T * (1 - layer**2))
    gradients = [layer.T @ e for layer, e in zip(layers, errors, strict=True)] + [e.sum(axis=0) for e in errors]
    for p, g, m, v in zip(parameters, gradients, momenta, variances, strict=True):  # Adam.
        m += 0.1 * (g - m)
        v += 0.01 * (g**2 - v)
        p -= 0.01 * (1 - step / STEPS) * m / (np.sqrt(v) + 1e-8)

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 18]>
    likelihood_ratio (float[1,3] features) => (float[1,1] log_ratio) {
      sum1 = Gemm(features, p0, p3)  hidden1 = Tanh(sum1)
      sum2 = Gemm(hidden1, p1, p4)   hidden2 = Tanh(sum2)
      log_ratio = Gemm(hidden2, p2, p5)
    }""")
for i, values in enumerate(parameters):
    model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), f"p{i}"))
onnx.save(model, Path(__file__).with_name("likelihood_ratio.onnx"))
