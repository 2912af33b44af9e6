"""Models from PyTorch's default exporter. Each is checked at sizes other than those that it was traced with."""

from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from models.exporters import Exports
from tests.harness.cases import DataSet


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Encoder(nn.Module):
    """Classifies padded sets of particles."""

    def __init__(self, width: int = 8):
        super().__init__()
        layer = nn.TransformerEncoderLayer(width, 2, 2 * width, activation="gelu", batch_first=True)
        self.embed = nn.Linear(5, width)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(width, 3)

    def forward(self, particles: Tensor, padding: Tensor) -> Tensor:
        x = self.encoder(self.embed(particles), src_key_padding_mask=padding).masked_fill(padding[..., None], 0)
        return self.head(x.sum(1) / (~padding).sum(1, keepdim=True)).softmax(-1)


class MessagePassing(nn.Module):
    """Each node takes the sum, the mean and the maximum of the messages on its edges."""

    def __init__(self, width: int = 6):
        super().__init__()
        self.encode = mlp(3, width, width)
        self.message = mlp(2 * width, width, width)
        self.update = nn.Sequential(mlp(4 * width, width, width), nn.LayerNorm(width))
        self.score = nn.Linear(width, 1)

    def forward(self, nodes: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        source, target = edges
        h = self.encode(nodes)
        for _ in range(2):
            messages = self.message(torch.cat([h[target], h[source] - h[target]], 1))
            index = target[:, None].expand_as(messages)
            total = torch.zeros_like(h).scatter_add(0, index, messages)
            degree = torch.zeros_like(h).scatter_add(0, index, torch.ones_like(messages))
            largest = torch.zeros_like(h).scatter_reduce(0, index, messages, "amax")
            h = h + self.update(torch.cat([h, total, total / degree.clamp(min=1), largest], 1))
        return h, self.score(h[source] * h[target]).squeeze(1).sigmoid()


class Flow(nn.Module):
    """Affine couplings, then a monotonic piecewise-linear spline. Gives the image and the log of the Jacobian."""

    def __init__(self, half: int = 2, bins: int = 5):
        super().__init__()
        self.bins = bins
        self.couplings = nn.ModuleList(mlp(half, 8, 2 * half) for _ in range(2))
        self.spline = mlp(half, 8, half * bins)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        log_jacobian = x.new_zeros(x.shape[0])
        for coupling in self.couplings:
            kept, moved = x.chunk(2, 1)
            scale, shift = coupling(kept).chunk(2, 1)
            x = torch.cat([kept, moved * scale.tanh().exp() + shift], 1).flip(1)
            log_jacobian = log_jacobian + scale.tanh().sum(1)

        kept, moved = x.chunk(2, 1)
        heights = self.spline(kept).unflatten(1, (-1, self.bins)).softmax(-1)
        position = moved.sigmoid()[..., None] * self.bins
        index = position.floor().long().clamp(max=self.bins - 1)
        height, below = heights.gather(-1, index), nn.functional.pad(heights.cumsum(-1), (1, 0)).gather(-1, index)
        slope = nn.functional.logsigmoid(moved) - nn.functional.softplus(moved) + (height[..., 0] * self.bins).log()
        return torch.cat([kept, (below + (position - index) * height)[..., 0]], 1), log_jacobian + slope.sum(1)


def export(
    module: nn.Module, input_sets: Sequence[tuple[Tensor, ...]], *symbols: dict[int, str]
) -> tuple[onnx.ModelProto, list[DataSet]]:
    """Traces the first set of inputs. `symbols` has each input's dynamic axes."""
    program = torch.onnx.export(module.eval(), input_sets[0], dynamic_shapes=symbols, verbose=False)

    def data_set(inputs: tuple[Tensor, ...]) -> DataSet:
        results = module(*inputs)
        outputs = results if isinstance(results, tuple) else (results,)
        return DataSet([x.numpy() for x in inputs], [y.detach().numpy() for y in outputs])

    return program.model_proto, [data_set(inputs) for inputs in input_sets]


def padded_particles(*lengths: int) -> tuple[Tensor, Tensor]:
    return torch.randn(len(lengths), max(lengths), 5), torch.arange(max(lengths)) >= torch.tensor(lengths)[:, None]


def random_graph(nodes: int, edges: int) -> tuple[Tensor, Tensor]:
    return torch.randn(nodes, 3), torch.randint(nodes, (2, edges))


def exports() -> Exports:
    torch.manual_seed(0)
    jets = [padded_particles(7, 3, 4), padded_particles(1), padded_particles(2, 19)]
    yield "pytorch_transformer", *export(Encoder(), jets, {0: "batch", 1: "length"}, {0: "batch", 1: "length"})
    graphs = [random_graph(9, 20), random_graph(1, 1), random_graph(4, 0), random_graph(17, 50)]
    yield "pytorch_message_passing", *export(MessagePassing(), graphs, {0: "n_nodes"}, {1: "n_edges"})
    yield "pytorch_flow", *export(Flow(), [(torch.randn(rows, 4),) for rows in (7, 1, 33)], {0: "batch"})
