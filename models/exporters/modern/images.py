"""Images and waveforms."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.exporters.modern.layers import mlp


class Residual3d(nn.Module):
    def __init__(self, a: int, b: int) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.GroupNorm(8, a), nn.SiLU(), nn.Conv3d(a, b, 3, padding=1))
        self.second = nn.Sequential(nn.GroupNorm(8, b), nn.SiLU(), nn.Conv3d(b, b, 3, padding=1))
        self.condition, self.skip = nn.Linear(128, b), nn.Conv3d(a, b, 1) if a != b else nn.Identity()

    def forward(self, x: Tensor, c: Tensor) -> Tensor:
        return self.skip(x) + self.second(self.first(x) + self.condition(F.silu(c))[..., None, None, None])


class ShowerUNet(nn.Module):
    """One denoising step on the 45 x 16 x 9 voxels of the CaloChallenge's second data set."""

    def __init__(self) -> None:
        super().__init__()
        self.condition = mlp(65, 128, 128, act=nn.SiLU)
        self.stem, self.middle = nn.Conv3d(1, 16, 3, padding=1), Residual3d(64, 64)
        self.encoders = nn.ModuleList([Residual3d(16, 16), Residual3d(32, 32)])
        self.downs = nn.ModuleList(nn.Conv3d(c, 2 * c, 3, 2, 1) for c in (16, 32))
        self.decoders = nn.ModuleList([Residual3d(96, 32), Residual3d(48, 16)])
        self.head = nn.Sequential(nn.GroupNorm(8, 16), nn.SiLU(), nn.Conv3d(16, 1, 1))

    def forward(self, shower: Tensor, time: Tensor, energy: Tensor) -> Tensor:
        angles = time * torch.exp(-math.log(10000) * torch.arange(32) / 32)
        c = self.condition(torch.cat([angles.sin(), angles.cos(), energy], -1))
        x, skips = self.stem(shower), []
        for encoder, down in zip(self.encoders, self.downs, strict=True):
            skips.append(encoder(x, c))
            x = down(skips[-1])
        x = self.middle(x, c)
        for decoder, skip in zip(self.decoders, reversed(skips), strict=True):
            x = decoder(torch.cat([F.interpolate(x, skip.shape[2:]), skip], 1), c)
        return self.head(x)


def conv_norm(a: int, b: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(a, b, kernel, stride, kernel // 2, groups=groups, bias=False), nn.BatchNorm2d(b))


class SqueezeExciteBlock(nn.Module):
    def __init__(self, a: int, b: int, kernel: int, stride: int) -> None:
        super().__init__()
        wide, self.residual = 4 * a, a == b and stride == 1
        self.expand = nn.Sequential(
            conv_norm(a, wide), nn.SiLU(), conv_norm(wide, wide, kernel, stride, wide), nn.SiLU()
        )
        self.excite = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(wide, a // 4, 1), nn.SiLU(), nn.Conv2d(a // 4, wide, 1), nn.Sigmoid()
        )
        self.project = conv_norm(wide, b)

    def forward(self, x: Tensor) -> Tensor:
        h = self.expand(x)
        h = self.project(h * self.excite(h))
        return x + h if self.residual else h


class NeutrinoClassifier(nn.Module):
    """After NOvA's CVN: an EfficientNet-style tower for each of two views, then a shared one."""

    def __init__(self) -> None:
        super().__init__()
        early = [(16, 24, 3, 1), (24, 24, 3, 1), (24, 40, 5, 2), (40, 40, 5, 1)]
        late = [(80, 80, 3, 2), (80, 80, 3, 1), (80, 112, 5, 1), (112, 192, 5, 2), (192, 192, 3, 1)]
        self.views = nn.ModuleList(
            nn.Sequential(conv_norm(1, 16, 3, 2), nn.SiLU(), *(SqueezeExciteBlock(*b) for b in early)) for _ in range(2)
        )
        self.trunk = nn.Sequential(
            *(SqueezeExciteBlock(*b) for b in late),
            conv_norm(192, 768),
            nn.SiLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(768, 5),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.trunk(torch.cat([view(pixels[:, i : i + 1]) for i, view in enumerate(self.views)], 1))


class TemporalNet(nn.Module):
    """Gated, dilated, causal convolutions that find pulses in a waveform."""

    def __init__(self, w: int = 32) -> None:
        super().__init__()
        self.stem, self.head = nn.Conv1d(1, w, 7, padding=3), nn.Conv1d(w, 2, 1)
        self.convs = nn.ModuleList(nn.Conv1d(w, 2 * w, 3, dilation=2**i) for i in range(8))
        self.mixes = nn.ModuleList(nn.Conv1d(w, w, 1) for _ in range(8))

    def forward(self, waveform: Tensor) -> Tensor:
        x = self.stem(waveform)
        for conv, mix in zip(self.convs, self.mixes, strict=True):
            value, gate = conv(F.pad(x, (2 * conv.dilation[0], 0))).chunk(2, 1)
            x = x + mix(value.tanh() * gate.sigmoid())
        return self.head(x.relu())


@torch.jit.script
def selective_scan(decay: Tensor, drive: Tensor, read: Tensor) -> Tensor:
    state, outputs = torch.zeros_like(drive[:, 0]), []
    for t in range(drive.shape[1]):
        state = decay[:, t] * state + drive[:, t]
        outputs.append((state * read[:, t, None]).sum(-1))
    return torch.stack(outputs, 1)


class MambaBlock(nn.Module):
    def __init__(self, w: int = 64, inner: int = 128, state: int = 16, rank: int = 4) -> None:
        super().__init__()
        self.sizes = [rank, state, state]
        self.norm, self.widen, self.narrow = nn.LayerNorm(w), nn.Linear(w, 2 * inner), nn.Linear(inner, w)
        self.conv = nn.Conv1d(inner, inner, 4, padding=3, groups=inner)
        self.select, self.step = nn.Linear(inner, sum(self.sizes), bias=False), nn.Linear(rank, inner)
        self.log_a = nn.Parameter(torch.arange(1.0, state + 1).log().repeat(inner, 1))
        self.d = nn.Parameter(torch.ones(inner))

    def forward(self, x: Tensor) -> Tensor:
        u, gate = self.widen(self.norm(x)).chunk(2, -1)
        u = F.silu(self.conv(u.transpose(1, 2))[..., : x.shape[1]]).transpose(1, 2)
        step, b, c = self.select(u).split(self.sizes, -1)
        step = F.softplus(self.step(step))[..., None]
        y = selective_scan(torch.exp(-step * self.log_a.exp()), step * b[:, :, None] * u[..., None], c)
        return x + self.narrow((y + u * self.d) * F.silu(gate))


class WaveformMamba(nn.Module):
    """A selective state-space model. Its scan is scripted, so it is exported as a Loop."""

    def __init__(self) -> None:
        super().__init__()
        self.patches, self.head = nn.Conv1d(1, 64, 4, 4), nn.Linear(64, 3)
        self.blocks = nn.Sequential(MambaBlock(), MambaBlock())

    def forward(self, waveform: Tensor) -> Tensor:
        return self.head(self.blocks(self.patches(waveform).transpose(1, 2)).mean(1))
