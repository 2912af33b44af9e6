"""Compiles an ONNX, PyTorch or Keras model to one dependency-free C++ header, or to an object that takes NumPy arrays.

`generate(model, "tagger.hxx")` writes the header. `compile(model)` builds it and gives a callable `Model`.
"""

from .building import compile
from .command import Error, installation_prefix
from .generating import Options, generate
from .model import Model
from .values import Port

__all__ = ["Error", "Model", "Options", "Port", "compile", "generate", "installation_prefix"]
