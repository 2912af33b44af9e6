"""Transformers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.exporters.modern.layers import mlp


class EncoderLayer(nn.Module):
    """Pre-norm attention and feed-forward."""

    def __init__(self, width: int, heads: int, hidden: int, act: type[nn.Module]) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.dense = mlp(width, hidden, width, act=act)

    def forward(self, x: Tensor, padding: Tensor | None = None) -> Tensor:
        h = self.norm1(x)
        x = x + self.attention(h, h, h, key_padding_mask=padding, need_weights=False)[0]
        return x + self.dense(self.norm2(x))


class FlavourTagger(nn.Module):
    """After ATLAS GN2: one jet's flavour, each track's origin, and whether two tracks share a vertex."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = mlp(2 + 19, 256, 256)
        self.encoder = nn.Sequential(*(EncoderLayer(256, 8, 512, nn.ReLU) for _ in range(4)))
        self.project = nn.Sequential(nn.LayerNorm(256), nn.Linear(256, 128))
        self.gate = nn.Linear(128, 1)
        self.flavour, self.origin = mlp(128, 128, 64, 32, 4), mlp(256, 128, 64, 32, 8)
        self.vertex = mlp(384, 128, 64, 32, 1)

    def forward(self, jet: Tensor, tracks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        n = tracks.shape[0]
        x = self.embed(torch.cat([jet.expand(n, -1), tracks], -1))
        x = self.project(self.encoder(x[None]))[0]
        pooled = (self.gate(x).softmax(0) * x).sum(0, keepdim=True)
        origin = self.origin(torch.cat([x, pooled.expand(n, -1)], -1))
        pairs = torch.cat([x[:, None].expand(n, n, -1), x[None].expand(n, n, -1), pooled[None].expand(n, n, -1)], -1)
        distinct = torch.arange(n)[:, None] != torch.arange(n)
        return self.flavour(pooled).softmax(-1), origin.softmax(-1), self.vertex(pairs[distinct]).sigmoid()


class RotaryLayer(nn.Module):
    """RMSNorm, causal grouped-query attention with rotary positions, and SwiGLU."""

    def __init__(self, width: int = 256, head: int = 32, kv_heads: int = 2, hidden: int = 640) -> None:
        super().__init__()
        self.head = head
        self.norm1, self.norm2 = nn.RMSNorm(width, 1e-6), nn.RMSNorm(width, 1e-6)
        self.q, self.out = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.k, self.v = (nn.Linear(width, kv_heads * head, bias=False) for _ in range(2))
        self.gate, self.up = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        def rotate(t: Tensor) -> Tensor:
            first, second = t.chunk(2, -1)
            return t * cos + torch.cat([-second, first], -1) * sin

        h = self.norm1(x)
        q, k, v = (f(h).unflatten(-1, (-1, self.head)).transpose(1, 2) for f in (self.q, self.k, self.v))
        h = F.scaled_dot_product_attention(rotate(q), rotate(k), v, is_causal=True, enable_gqa=True)
        x = x + self.out(h.transpose(1, 2).flatten(2))
        h = self.norm2(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


class TokenTransformer(nn.Module):
    """A generative model of tokenised jet constituents."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(512, 256)
        self.layers = nn.ModuleList(RotaryLayer() for _ in range(4))
        self.head = nn.Sequential(nn.RMSNorm(256, 1e-6), nn.Linear(256, 512, bias=False))
        self.register_buffer("frequencies", 10000 ** -(torch.arange(0, 32, 2) / 32))

    def forward(self, tokens: Tensor) -> Tensor:
        angles = torch.outer(torch.arange(tokens.shape[1]).float(), self.frequencies).repeat(1, 2)
        x, cos, sin = self.embed(tokens), angles.cos(), angles.sin()
        for layer in self.layers:
            x = layer(x, cos, sin)
        return self.head(x)


class ParticleFlow(nn.Module):
    """After CMS MLPF: full attention over an event's tracks and clusters."""

    def __init__(self) -> None:
        super().__init__()
        self.track, self.cluster = mlp(55, 256, 256, norm=True), mlp(55, 256, 256, norm=True)
        self.layers = nn.ModuleList(EncoderLayer(256, 16, 256, nn.GELU) for _ in range(3))
        self.identity, self.momentum = mlp(256, 256, 9, norm=True), mlp(256, 256, 5, norm=True)

    def forward(self, elements: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        x = torch.where(elements[..., :1] > 0, self.track(elements), self.cluster(elements))
        for layer in self.layers:
            x = layer(x, ~mask) * mask[..., None]
        return self.identity(x), self.momentum(x) + elements[..., 1:6]
