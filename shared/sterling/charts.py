"""Charts as SVG text, with no script and no outside font. Text takes the colour of the page around it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape

COLOURS = ("#2f7ed8", "#e07b1a", "#1f9e79", "#c9569b", "#8a6fd1", "#a08c1c", "#d4493f", "#7a8794")
WIDTH = 640
FAINT = 'stroke="currentColor" stroke-opacity=".15"'


@dataclass(frozen=True)
class Bar:
    """One row of an interval chart: a value with its bounds, a hollow mark to compare it with, or only a remark."""

    name: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    mark: float | None = None
    remark: str = ""


def learning_curve(series: Mapping[str, Sequence[tuple[float, float, float]]], measure: str = "Macro-F1") -> str:
    """One line per name, through points of (labels, mean, standard deviation)."""
    points = [point for line in series.values() for point in line] or [(1, 0.5, 0.5)]
    xs = _ticks(0, max(labels for labels, _, _ in points), least=1)
    ys = _ticks(min(mean - std for _, mean, std in points), max(mean + std for _, mean, std in points), least=0.01)
    left, right, top, bottom = 56, WIDTH - 24, 14, 280

    def at(labels: float, score: float) -> tuple[float, float]:
        return _scale(labels, xs, left, right), _scale(score, ys, bottom, top)

    def path(line: Iterable[tuple[float, float]]) -> str:
        return " ".join("{},{}".format(*at(*point)) for point in line)

    parts = [_text((left + right) / 2, bottom + 38, "Labels", "middle")]
    parts.append(f'<g transform="rotate(-90)">{_text(-(top + bottom) / 2, 13, measure, "middle")}</g>')
    parts += [_text(at(x, 0)[0], bottom + 18, f"{x:,.0f}", "middle") for x in xs]
    for score in ys:
        y = at(0, score)[1]
        parts += [f'<path d="M{left} {y}H{right}" {FAINT}/>', _text(left - 8, y + 4, f"{score:.2f}", "end")]
    for number, (name, line) in enumerate(series.items()):
        colour, line, y = COLOURS[number % len(COLOURS)], sorted(line), bottom + 56 + 18 * number
        band = [(x, mean + std) for x, mean, std in line] + [(x, mean - std) for x, mean, std in reversed(line)]
        parts.append(f'<polygon points="{path(band)}" fill="{colour}" fill-opacity=".15"/>')
        parts.append(f'<polyline points="{path(p[:2] for p in line)}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [_dot(*at(x, mean), colour) for x, mean, _ in line]
        parts += [_dot(left, y - 4, colour), _text(left + 10, y, name)]
    return _svg(f"{measure} by number of labels", bottom + 48 + 18 * len(series), parts)


def interval_chart(bars: Sequence[Bar], title: str) -> str:
    """Shares from 0 to 1, one row each, in the order given."""
    xs = _ticks(0, max((x or 0 for bar in bars for x in (bar.value, bar.high, bar.mark)), default=1), least=0.01)
    left, right, bottom = 195, WIDTH - 120, 8 + 24 * len(bars)
    parts = []
    for share in xs:
        x = _scale(share, xs, left, right)
        parts += [f'<path d="M{x} 4V{bottom}" {FAINT}/>', _text(x, bottom + 16, f"{share:.0%}", "middle")]
    for number, bar in enumerate(bars):
        y, name = 20 + 24 * number, bar.name if len(bar.name) <= 24 else bar.name[:23] + "…"
        value, low, high, mark = (_scale(x or 0, xs, left, right) for x in (bar.value, bar.low, bar.high, bar.mark))
        parts += [_text(left - 10, y + 4, name, "end"), _text(right + 14, y + 4, bar.remark)]
        if bar.value is not None:
            parts.append(f'<path d="M{low} {y}H{high}" stroke="{COLOURS[0]}" stroke-opacity=".45" stroke-width="5"/>')
            parts.append(_dot(value, y, COLOURS[0]))
        if bar.mark is not None:
            parts.append(f'<circle cx="{mark}" cy="{y}" r="4" fill="none" stroke="currentColor"/>')
    return _svg(title, bottom + 24, parts)


def _ticks(low: float, high: float, least: float) -> list[float]:
    """About five round values that span the range, at least `least` apart."""
    rough = max((high - low) / 5, least)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough - 1e-12)
    first = math.floor(low / step + 1e-9)
    return [step * i for i in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def _scale(value: float, ticks: Sequence[float], start: float, end: float) -> float:
    return round(start + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (end - start), 1)


def _dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4" fill="{colour}"/>'


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{_escaped(text)}</text>'


def _escaped(text: str) -> str:
    return escape("".join(c if c.isprintable() else " " for c in text))


def _svg(title: str, height: float, parts: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img" fill="currentColor" '
        f'font-family="system-ui, sans-serif" font-size="12"><title>{_escaped(title)}</title>{"".join(parts)}</svg>'
    )
