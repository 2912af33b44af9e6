"""A bar chart of speed-ups, as SVG. The scale is logarithmic, and bars start at 1."""

import math
from collections.abc import Sequence
from html import escape

LABELS, PER_DOUBLING, ROW, TOP = 170, 110, 18, 44


def speed_up_chart(title: str, bars: Sequence[tuple[str, float]]) -> str:
    doublings = max(1, math.ceil(math.log2(max(value for _, value in bars))))
    width, bottom = LABELS + max(PER_DOUBLING * doublings + 50, 8 * len(title)), TOP + ROW * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 8}" font-family="sans-serif"'
        ' font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LABELS}" y="16" font-weight="bold">{escape(title)}</text>',
    ]
    for doubling in range(doublings + 1):
        x = LABELS + PER_DOUBLING * doubling
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{TOP - 8}" text-anchor="middle" fill="#666">{2**doubling}×</text>')
    for row, (name, value) in enumerate(bars):
        y, length = TOP + ROW * row, PER_DOUBLING * math.log2(value)
        colour = "#2a6fb0" if value >= 1 else "#c0392b"
        parts.append(f'<path d="M{LABELS} {y + 2}h{length:.0f}v{ROW - 4}H{LABELS}z" fill="{colour}"/>')
        parts.append(f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>')
        parts.append(f'<text x="{LABELS + max(length, 0) + 5:.0f}" y="{y + 13}">{value:.2f}</text>')
    return "\n".join([*parts, "</svg>\n"])
