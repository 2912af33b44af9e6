"""Compiles a PyTorch module and a Keras model with the installed sofie_gen, and checks their outputs."""

import keras
import numpy as np
import sofie_gen
import torch

x = np.random.default_rng(0).normal(size=(100, 16)).astype(np.float32)

module = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.ReLU(), torch.nn.Dropout(), torch.nn.Linear(32, 5))
compiled = sofie_gen.compile(module, example_inputs=torch.zeros(2, 16))
assert module.training, "the module is exported for inference, but keeps its own mode"
np.testing.assert_allclose(compiled(x), module.eval()(torch.from_numpy(x)).detach().numpy(), atol=1e-5)
print("PyTorch agrees with", compiled)

model = keras.Sequential([keras.Input((16,)), keras.layers.Dense(32, "relu"), keras.layers.Dense(5, "softmax")])
compiled = sofie_gen.compile(model, example_inputs=x[:2])
np.testing.assert_allclose(compiled(x), model.predict(x, verbose=0), atol=1e-5)
print("Keras agrees with", compiled)
