"""Several forms of an operator in one graph, since each model costs a compilation."""

from tests.end_to_end.support import Model


def variants(inputs, *calls, output="float", **options):
    """A Model with one output per call, such as `Relu(x)`. The options are those of Model."""
    outputs = ", ".join(f"{output}[] y{i}" for i in range(len(calls)))
    nodes = "\n".join(f"y{i} = {call}" for i, call in enumerate(calls))
    return Model(f"g ({inputs}) => ({outputs}) {{ {nodes} }}", **options)
