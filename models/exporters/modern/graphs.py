"""Graphs and sets."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import GATv2Conv
from torch_geometric.utils import scatter

from models.exporters.modern.layers import mlp


class GraphAttention(nn.Module):
    """PyTorch Geometric's GATv2 layers, classifying hits."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(12, 128), mlp(128, 64, 5)
        self.convs = nn.ModuleList(GATv2Conv(128, 32, heads=4) for _ in range(3))
        self.norms = nn.ModuleList(nn.LayerNorm(128) for _ in range(3))

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        x = self.embed(x)
        for conv, norm in zip(self.convs, self.norms, strict=True):
            x = norm(x + F.elu(conv(x, edge_index)))
        return self.head(x).log_softmax(-1)


class MetaBlock(nn.Module):
    """Updates edges, then nodes, then the global state."""

    def __init__(self, w: int) -> None:
        super().__init__()
        self.edge, self.node, self.event = (mlp(k * w, w, w, w, act=nn.SiLU, norm=True) for k in (4, 4, 3))

    def forward(self, x: Tensor, e: Tensor, u: Tensor, edge_index: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        source, target = edge_index
        n = x.shape[0]
        e = e + self.edge(torch.cat([x[source], x[target], e, u.expand(e.shape[0], -1)], -1))
        received = [scatter(e, target, 0, n, reduce) for reduce in ("mean", "max")]
        x = x + self.node(torch.cat([x, *received, u.expand(n, -1)], -1))
        return x, e, u + self.event(torch.cat([u, x.mean(0, keepdim=True), e.mean(0, keepdim=True)], -1))


class InteractionNetwork(nn.Module):
    """Classifies track segments."""

    def __init__(self, w: int = 64) -> None:
        super().__init__()
        self.nodes, self.edges, self.head = mlp(12, w, w), mlp(4, w, w), mlp(w, w, 1)
        self.u = nn.Parameter(torch.randn(1, w))
        self.blocks = nn.ModuleList(MetaBlock(w) for _ in range(4))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> tuple[Tensor, Tensor]:
        x, e, u = self.nodes(x), self.edges(edge_attr), self.u
        for block in self.blocks:
            x, e, u = block(x, e, u, edge_index)
        return self.head(e).sigmoid().squeeze(-1), u


class GravNetBlock(nn.Module):
    """Exchanges features between nearest neighbours in a learnt space."""

    def __init__(self, width: int, k: int = 40) -> None:
        super().__init__()
        self.k = k
        self.before = nn.Sequential(mlp(2 * width, 96, 96, act=nn.ELU), nn.ELU(), nn.BatchNorm1d(96))
        self.space, self.features = nn.Linear(96, 4), nn.Linear(96, 32)
        self.after = nn.Sequential(nn.Linear(96 + 64, width), nn.Tanh(), nn.BatchNorm1d(width))

    def forward(self, x: Tensor) -> Tensor:
        x = self.before(torch.cat([x, x.mean(0).expand_as(x)], -1))
        s = self.space(x)
        distance, index = (s[:, None] - s[None]).pow(2).sum(-1).topk(self.k, largest=False)
        messages = self.features(x)[index] * torch.exp(-10 * distance)[..., None]
        return self.after(torch.cat([x, messages.mean(1), messages.amax(1)], -1))


class ObjectCondensation(nn.Module):
    """Each hit's condensation weight, cluster coordinates and energy."""

    def __init__(self) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(9, 64), mlp(4 * 64, 128, 64, 5, act=nn.ELU)
        self.blocks = nn.ModuleList(GravNetBlock(64) for _ in range(4))

    def forward(self, hits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = [self.embed(hits)]
        for block in self.blocks:
            states.append(block(states[-1]))
        y = self.head(torch.cat(states[1:], -1))
        return y[:, 0].sigmoid(), y[:, 1:4], F.softplus(y[:, 4])


class LorentzBlock(nn.Module):
    """Messages from Minkowski invariants update the scalars and the four-vectors."""

    def __init__(self, w: int) -> None:
        super().__init__()
        self.message = nn.Sequential(mlp(2 * w + 2, w, w), nn.ReLU())
        self.gate, self.shift, self.update = nn.Linear(w, 1), mlp(w, w, 1), mlp(2 * w, w, w)
        self.register_buffer("metric", torch.diag(torch.tensor([1.0, -1, -1, -1])))

    def forward(self, h: Tensor, p: Tensor, pair_mask: Tensor) -> tuple[Tensor, Tensor]:
        delta = p[:, :, None] - p[:, None]
        invariants = torch.stack(
            [
                torch.einsum("bijm,mn,bijn->bij", delta, self.metric, delta),
                torch.einsum("bim,mn,bjn->bij", p, self.metric, p),
            ],
            -1,
        )
        invariants = invariants.sign() * invariants.abs().log1p()
        m = self.message(torch.cat([*torch.broadcast_tensors(h[:, :, None], h[:, None]), invariants], -1))
        m = m * self.gate(m).sigmoid() * pair_mask
        p = p + 5e-3 * (delta * self.shift(m) * pair_mask).clamp(-100, 100).mean(2)
        return h + self.update(torch.cat([h, m.sum(2)], -1)), p


class LorentzNet(nn.Module):
    """An equivariant top tagger on the fully connected graph of a jet's constituents."""

    def __init__(self, w: int = 72) -> None:
        super().__init__()
        self.embed, self.head = nn.Linear(2, w), mlp(w, w, 2)
        self.blocks = nn.ModuleList(LorentzBlock(w) for _ in range(6))

    def forward(self, scalars: Tensor, momenta: Tensor, mask: Tensor) -> Tensor:
        h, pair_mask = self.embed(scalars), (mask[:, :, None] & mask[:, None])[..., None]
        for block in self.blocks:
            h, momenta = block(h, momenta, pair_mask)
        return self.head((h * mask[..., None]).mean(1))


class DeepSets(nn.Module):
    """A particle-flow network over padded jets."""

    def __init__(self) -> None:
        super().__init__()
        self.phi, self.rho = mlp(16, 100, 100, 128), mlp(128, 100, 100, 100, 3)

    def forward(self, particles: Tensor, mask: Tensor) -> Tensor:
        latent = self.phi(particles).relu().masked_fill(~mask[..., None], 0)
        return self.rho(latent.sum(1)).softmax(-1)
