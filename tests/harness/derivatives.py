"""Calls the functions that --grad adds to a Session."""

from collections.abc import Sequence
from pathlib import Path

from tests.harness.arrays import Array, fenced
from tests.harness.shim import Session, Signature, entry_points


def signatures(inputs: Sequence[Array], outputs: Sequence[Array]) -> dict[str, Signature]:
    """By method, for a model that takes and gives tensors like these."""
    arguments, results = ([(array.dtype, array.ndim) for array in arrays] for arrays in (inputs, outputs))
    tangents, cotangents = ([port for port in ports if port[0].kind == "f"] for ports in (arguments, results))
    ports = {
        "run": (arguments, results),
        "pullback": (arguments + cotangents, tangents),
        "pushforward": (arguments + tangents, cotangents),
        "value_and_gradient": (arguments + cotangents, results + tangents),
        "hessian_vector_product": (arguments + cotangents + tangents, tangents),
    }
    return {method: Signature(taken, [dtype for dtype, _ in given]) for method, (taken, given) in ports.items()}


def method_entry_points(name: str, methods: dict[str, Signature], setup: str = "") -> str:
    """The C++ through which `Methods` calls the header `name`."""
    return "".join(
        f"namespace SOFIE_{name}_{method} = SOFIE_{name};\n"
        + entry_points(f"{name}_{method}", signature, setup, method=method)
        for method, signature in methods.items()
    )


class Methods:
    """The methods of one Session."""

    def __init__(self, library: Path, name: str, methods: dict[str, Signature]):
        self.by_name = {method: Session(library, f"{name}_{method}", s) for method, s in methods.items()}
        for session in self.by_name.values():
            session.handle = self.by_name["run"].handle

    def __call__(self, method: str, arguments: Sequence[Array]) -> list[Array]:
        session = self.by_name[method]
        session.bind([fenced(array) for array in arguments])
        session.run()
        return session.outputs()
