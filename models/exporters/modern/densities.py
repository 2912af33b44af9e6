"""Densities and likelihood ratios."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.exporters.modern.layers import mlp


class SplineCoupling(nn.Module):
    """A rational-quadratic spline of half the features, with linear tails."""

    def __init__(self, half: int, context: int, bins: int = 10, bound: float = 4.0) -> None:
        super().__init__()
        self.bins, self.bound = bins, bound
        self.net = mlp(half + context, 128, 128, half * (3 * bins - 1))

    def knots(self, raw: Tensor) -> Tensor:
        sizes = 1e-3 + (1 - 1e-3 * self.bins) * raw.softmax(-1)
        return (2 * F.pad(sizes.cumsum(-1), (1, 0)) - 1) * self.bound

    def forward(self, z: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        kept, x = z.chunk(2, -1)
        raw = self.net(torch.cat([kept, context], -1)).unflatten(-1, (x.shape[-1], -1))
        widths, heights, slopes = raw.split([self.bins, self.bins, self.bins - 1], -1)
        slopes = F.softplus(slopes)
        xs, ys, ds = self.knots(widths), self.knots(heights), F.pad(1e-3 + slopes, (1, 1), value=1.0)
        inside, clamped = x.abs() < self.bound, x.clamp(-self.bound, self.bound)
        k = ((clamped[..., None] >= xs).sum(-1, keepdim=True) - 1).clamp(0, self.bins - 1)
        x0, x1, y0, y1, d0, d1 = (t.gather(-1, k + i).squeeze(-1) for t in (xs, ys, ds) for i in (0, 1))
        s, t = (y1 - y0) / (x1 - x0), (clamped - x0) / (x1 - x0)
        denominator = s + (d0 + d1 - 2 * s) * t * (1 - t)
        y = y0 + (y1 - y0) * (s * t**2 + d0 * t * (1 - t)) / denominator
        log_slope = (s**2 * (d1 * t**2 + 2 * s * t * (1 - t) + d0 * (1 - t) ** 2)).log() - 2 * denominator.log()
        return torch.cat([torch.where(inside, y, x), kept], -1), torch.where(inside, log_slope, 0.0).sum(-1)


class SplineFlow(nn.Module):
    """A conditional neural spline flow: the latent point and the log-density."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(SplineCoupling(4, 4) for _ in range(6))

    def forward(self, x: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        total = x.new_zeros(x.shape[0])
        for layer in self.layers:
            x, log_slope = layer(x, context)
            total = total + log_slope
        return x, total - 0.5 * (x**2 + math.log(2 * math.pi)).sum(-1)


class Ensemble(nn.Module):
    """Twenty estimates of a likelihood ratio: their mean and spread."""

    def __init__(self) -> None:
        super().__init__()
        self.members = nn.ModuleList(mlp(14, 64, 64, 64, 1, act=nn.SiLU) for _ in range(20))
        self.register_buffer("mean", torch.randn(14))
        self.register_buffer("scale", torch.rand(14) + 0.5)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = (x - self.mean) / self.scale
        score = torch.stack([member(x).sigmoid() for member in self.members])
        ratio = score / (1 - score)
        return ratio.mean(0), ratio.std(0)
