"""The benchmark's networks, in PyTorch. tools/gpu-check imports this where there may be no onnx or torchvision."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn, randn

if TYPE_CHECKING:
    import onnx


def mlp(*widths: int, act: type[nn.Module] = nn.ReLU, last: bool = False) -> nn.Sequential:
    layers = []
    for a, b in pairwise(widths):
        layers += [nn.Linear(a, b), act()]
    return nn.Sequential(*(layers if last else layers[:-1]))


class GravNetBlock(nn.Module):
    def __init__(self, width_in: int, width: int, k: int):
        super().__init__()
        self.k = k
        self.before = mlp(2 * width_in, width, width, act=nn.ELU, last=True)
        self.norm = nn.BatchNorm1d(width)
        self.space, self.message = nn.Linear(width, 4), nn.Linear(width, 32)
        self.after = mlp(width + 64, width, act=nn.ELU, last=True)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.before(torch.cat([x, x.mean(0, keepdim=True).expand_as(x)], 1)))
        s = self.space(x)
        distance, index = ((s[:, None] - s[None]) ** 2).sum(-1).topk(self.k, largest=False)
        m = self.message(x)[index] * torch.exp(-10 * distance)[..., None]
        return self.after(torch.cat([x, m.mean(1), m.amax(1)], 1))


class HitFinder(nn.Module):
    """Track finding by object condensation: GravNet blocks over any number of hits."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(GravNetBlock(w, 128, 16) for w in (7, 128, 128, 128))
        self.merge = mlp(512, 128, act=nn.ELU, last=True)
        self.beta, self.coords = nn.Linear(128, 1), nn.Linear(128, 3)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        seen = []
        for block in self.blocks:
            x = block(x)
            seen.append(x)
        x = self.merge(torch.cat(seen, 1))
        return self.beta(x).sigmoid(), self.coords(x)


class EdgeClassifier(nn.Module):
    """An interaction network: gather, edge MLP, scatter-add, node MLP."""

    def __init__(self, w: int = 64):
        super().__init__()
        self.encode = mlp(3, w, w)
        self.edge = nn.ModuleList(mlp(2 * w, w, w, act=nn.SiLU) for _ in range(3))
        self.node = nn.ModuleList(nn.Sequential(mlp(2 * w, w, w, act=nn.SiLU), nn.LayerNorm(w)) for _ in range(3))
        self.score = mlp(2 * w, w, 1)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        src, dst = edges[0], edges[1]
        h = self.encode(x)
        for edge, node in zip(self.edge, self.node, strict=True):
            m = edge(torch.cat([h[src], h[dst]], 1))
            total = torch.zeros_like(h).scatter_add(0, dst[:, None].expand_as(m), m)
            h = h + node(torch.cat([h, total], 1))
        return self.score(torch.cat([h[src], h[dst]], 1)).sigmoid()


class EdgeConvTagger(nn.Module):
    """A jet tagger in the manner of ParticleNet: nearest neighbours and 1x1 convolutions."""

    def __init__(self, k: int = 8):
        super().__init__()
        self.k = k
        widths = [(16, 64), (64, 96), (96, 128)]
        self.convs = nn.ModuleList(
            nn.Sequential(
                *(
                    layer
                    for a in (2 * i, o, o)
                    for layer in (nn.Conv2d(a, o, 1, bias=False), nn.BatchNorm2d(o), nn.ReLU())
                )
            )
            for i, o in widths
        )
        self.skips = nn.ModuleList(nn.Conv1d(i, o, 1) for i, o in widths)
        self.head = mlp(128, 128, 10)

    def forward(self, points: Tensor, x: Tensor) -> Tensor:
        p = points[0].T
        index = ((p[:, None] - p[None]) ** 2).sum(-1).topk(self.k, largest=False)[1]
        for conv, skip in zip(self.convs, self.skips, strict=True):
            near = x[:, :, index]
            centre = x[..., None].expand_as(near)
            x = torch.relu(skip(x) + conv(torch.cat([centre, near - centre], 1)).mean(-1))
        return self.head(x.mean(-1)).softmax(-1)


class AttentionBlock(nn.Module):
    def __init__(self, w: int, heads: int):
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(w), nn.LayerNorm(w)
        self.qkv, self.out = nn.Linear(w, 3 * w), nn.Linear(w, w)
        self.ffn = mlp(w, 4 * w, w, act=nn.GELU)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        b, n, w = x.shape
        qkv = self.qkv(self.norm1(x)).reshape(b, n, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        y = nn.functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], attn_mask=mask)
        x = x + self.out(y.transpose(1, 2).reshape(b, n, w))
        return x + self.ffn(self.norm2(x))


class TransformerTagger(nn.Module):
    def __init__(self, w: int = 128):
        super().__init__()
        self.embed = mlp(17, w, w, act=nn.GELU)
        self.blocks = nn.ModuleList(AttentionBlock(w, 8) for _ in range(4))
        self.head = nn.Sequential(nn.LayerNorm(w), nn.Linear(w, 10))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.embed(x)
        for block in self.blocks:
            x = block(x, (mask[:, None, None] - 1) * 1e4)
        return self.head((x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)).softmax(-1)


class Recurrent(nn.Module):
    def __init__(self, cell: nn.RNNBase):
        super().__init__()
        self.cell = cell
        self.head = nn.Linear(cell.hidden_size * (1 + cell.bidirectional), 4)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.cell(x)[0][:, -1])


def dilated_cnn() -> nn.Sequential:
    layers, before = [], 3
    for width, stride, dilation in [(16, 2, 1), (32, 2, 1), (32, 1, 2), (64, 1, 2), (64, 1, 4)]:
        layers += [nn.Conv2d(before, width, 3, stride, dilation, dilation), nn.LeakyReLU(0.1)]
        before = width
    return nn.Sequential(*layers, nn.MaxPool2d(2), nn.Conv2d(64, 18, 1))


def shower_decoder() -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(32, 32 * 27),
        nn.ReLU(),
        nn.Unflatten(1, (32, 3, 3, 3)),
        nn.ConvTranspose3d(32, 16, 4, 2, 1),
        nn.ReLU(),
        nn.ConvTranspose3d(16, 8, 4, 2, 1),
        nn.ReLU(),
        nn.Conv3d(8, 1, 3, padding=1),
        nn.Sigmoid(),
    )


def liven(module: nn.Module) -> nn.Module:
    """Give every layer weights that keep its activations near unit size."""
    for layer in module.modules():
        if isinstance(layer, (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)):
            nn.init.normal_(layer.weight, std=(1.5 / layer.weight[0].numel()) ** 0.5)
        if isinstance(layer, nn.ConvTranspose3d):
            nn.init.normal_(layer.weight, std=(1.5 / (8 * layer.in_channels)) ** 0.5)
        if isinstance(layer, (nn.BatchNorm1d, nn.BatchNorm2d)):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.8, 1.2)
            nn.init.uniform_(layer.weight, 0.8, 1.2)
            nn.init.normal_(layer.bias, std=0.1)
    return module.eval()


@dataclass(frozen=True)
class Network:
    module: nn.Module
    inputs: dict[str, Tensor]
    dynamic: dict[str, dict[int, str]] | None = None

    def __post_init__(self) -> None:
        liven(self.module)

    def to_onnx(self) -> "onnx.ModelProto":
        import onnx

        buffer = io.BytesIO()
        torch.onnx.export(
            self.module,
            tuple(self.inputs.values()),
            buffer,
            input_names=list(self.inputs),
            dynamic_axes=self.dynamic,
            opset_version=18,
            dynamo=False,
        )
        return onnx.load_from_string(buffer.getvalue())


def square_mlp(width: int) -> Network:
    return Network(mlp(*[width] * 5), {"x": randn(2, width)}, {"x": {0: "batch"}})


def from_torchvision(name: str) -> Network:
    import torchvision

    return Network(getattr(torchvision.models, name)(), {"x": randn(1, 3, 224, 224)})


NETWORKS: dict[str, Callable[[], Network]] = {
    **{f"mlp{width}": partial(square_mlp, width) for width in (32, 128, 512, 1024)},
    "hit_finder": lambda: Network(HitFinder(), {"hits": randn(50, 7)}, {"hits": {0: "n_hits"}}),
    "edge_classifier": lambda: Network(
        EdgeClassifier(),
        {"x": randn(50, 3), "edges": torch.randint(50, (2, 90))},
        {"x": {0: "n_nodes"}, "edges": {1: "n_edges"}},
    ),
    "edgeconv_tagger": lambda: Network(
        EdgeConvTagger(), {"points": randn(1, 2, 30), "x": randn(1, 16, 30)}, {"points": {2: "n"}, "x": {2: "n"}}
    ),
    "transformer_tagger": lambda: Network(
        TransformerTagger(),
        {"x": randn(2, 30, 17), "mask": torch.ones(2, 30)},
        {"x": {0: "batch", 1: "n"}, "mask": {0: "batch", 1: "n"}},
    ),
    "lstm": lambda: Network(
        Recurrent(nn.LSTM(16, 64, 2, batch_first=True)), {"x": randn(1, 20, 16)}, {"x": {1: "steps"}}
    ),
    "gru": lambda: Network(
        Recurrent(nn.GRU(32, 128, batch_first=True, bidirectional=True)), {"x": randn(16, 20, 32)}, {"x": {1: "steps"}}
    ),
    "resnet18": partial(from_torchvision, "resnet18"),
    "mobilenet_v2": partial(from_torchvision, "mobilenet_v2"),
    "shufflenet_v2": partial(from_torchvision, "shufflenet_v2_x1_0"),
    "dilated_cnn": lambda: Network(dilated_cnn(), {"x": randn(1, 3, 160, 160)}),
    "shower_decoder": lambda: Network(shower_decoder(), {"z": randn(1, 32)}),
}
