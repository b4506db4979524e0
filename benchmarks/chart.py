"""The ratios beside Open WebUI as a bar chart."""

from html import escape

_SERIES = {"Open mode": "#3b6fd4", "With accounts": "#9db8ea"}
_LEFT, _WIDTH, _TOP, _ROW, _BAR = 270, 440, 56, 30, 11


def svg(ratios):
    """`ratios` has, for each piece of work, one for each series."""
    scale, bottom = _WIDTH / max(map(max, ratios.values())), _TOP + _ROW * len(ratios)
    parts = [_text(12, 22, "How many times Fiko is ahead of Open WebUI", 'font-size="15" font-weight="600"')]
    for at, (name, colour) in enumerate(_SERIES.items()):
        parts += [_bar(_LEFT + 110 * at, 34, _BAR, colour), _text(_LEFT + 110 * at + 16, 44, name)]
    for row, (work, values) in enumerate(ratios.items()):
        top = _TOP + _ROW * row
        parts.append(_text(_LEFT - 8, top + 16, work, 'text-anchor="end"'))
        for at, (value, colour) in enumerate(zip(values, _SERIES.values(), strict=False)):
            y, length = top + (_BAR + 1) * at, round(value * scale)
            parts += [
                _bar(_LEFT, y, length, colour),
                _text(_LEFT + length + 4, y + 9, f"{value:.1f}", 'font-size="10"'),
            ]
    level = _LEFT + round(scale)
    parts.append(f'<path d="M{level} {_TOP - 4}V{bottom}" stroke="#222" stroke-dasharray="3"/>')
    parts.append(_text(level, bottom + 14, "Open WebUI", 'text-anchor="middle"'))
    size = f'width="{_LEFT + _WIDTH + 50}" height="{bottom + 26}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">'
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def _bar(x, y, length, colour):
    return f'<rect x="{x}" y="{y}" width="{length}" height="{_BAR}" fill="{colour}"/>'


def _text(x, y, words, attributes=""):
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'
