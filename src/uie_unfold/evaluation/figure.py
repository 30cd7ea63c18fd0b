"""Inputs, results and references side by side, with scores and a zoomed inset (figs. 6 to 8)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy.ndimage import sobel, uniform_filter

from uie_unfold.datasets.pairs import Pair, listed
from uie_unfold.errors import UserError
from uie_unfold.evaluation.protocol import Evaluation, Protocol, Results, Shown
from uie_unfold.files import atomic
from uie_unfold.jobs.sheets import sheet_of

ROWS = 4  # for each dataset, unless pictures are named
_PANEL = 512  # pixels along the longer side
_PART, _INSET = 1 / 7, 3 / 7  # of the shorter side: what is zoomed, and how large it is shown
_FRAME, _LINE = "#ff2020", 3
_LONGEST_NAME = 26  # letters that fit under a panel, beside its scores
_CAPTIONS = {"psnr": "{psnr:.2f} dB / {ssim:.3f}", "uiqm": "UIQM {uiqm:.2f} / {uciqe:.3f}"}

Box = tuple[int, int, int, int]


def named_pairs(names: Sequence[str], pairs: Sequence[Pair]) -> list[Pair]:
    """By their names, with or without a suffix."""
    known = {text.casefold(): pair for pair in pairs for text in (pair.name, pair.input.name)}
    if unknown := [name for name in names if name.casefold() not in known]:
        raise UserError(f"--show: no picture that is scored is called {listed(unknown)}.")
    return [known[name.casefold()] for name in names]


def _typical(lead: Evaluation) -> list[Pair]:
    """The middle picture of each quarter of the ranking, so that none is picked for its looks."""
    ranked = lead.ranked()
    count = min(ROWS, len(ranked))
    return [ranked[int((row + 0.5) / count * len(ranked))] for row in range(count)]


def _busiest(picture: np.ndarray) -> Box:
    """The square with the most edges, outside the corner that the inset covers."""
    height, width = picture.shape[:2]
    side, inset = (max(round(share * min(height, width)), 1) for share in (_PART, _INSET))
    grey = picture.mean(2, dtype=np.float32)
    edges = uniform_filter(np.hypot(sobel(grey, 0), sobel(grey, 1)), side)
    by_corner = edges[side // 2 :, side // 2 :][: height - side + 1, : width - side + 1]
    by_corner[height - inset - side :, width - inset - side :] = -1
    top, left = map(int, np.unravel_index(by_corner.argmax(), by_corner.shape))
    return left, top, left + side, top + side


def _panel(pixels: np.ndarray, box: Box) -> Image.Image:
    picture = Image.fromarray(pixels)
    panel = ImageOps.contain(picture, (_PANEL, _PANEL), Image.Resampling.LANCZOS)
    side = max(round(_INSET * min(panel.size)), 1)
    corner = panel.width - side, panel.height - side
    panel.paste(picture.crop(box).resize((side, side), Image.Resampling.NEAREST), corner)
    draw, scale = ImageDraw.Draw(panel), panel.width / picture.width
    draw.rectangle([scale * edge for edge in box], outline=_FRAME, width=_LINE)
    draw.rectangle([*corner, panel.width - 1, panel.height - 1], outline=_FRAME, width=_LINE)
    return panel


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else "…" + name[1 - _LONGEST_NAME :]


def _caption(shown: Shown, pair: Pair) -> str:
    if not shown.scores:
        return f"{shown.name} {_short(pair.name)}"
    scores = _CAPTIONS[next(iter(shown.scores))].format(**shown.scores)
    return f"{_short(shown.name)}   {scores}"


def write_figure(
    path: Path, results: Results, protocol: Protocol, chosen: Sequence[Pair], *, show_input: bool
) -> None:
    """One row for each of the `chosen` pairs or, without any, for some typical ones."""
    rows = []
    for evaluations in results.values():
        lead = evaluations[0]
        for pair in [p for p in chosen if p in lead.scores] if chosen else _typical(lead):
            shown = protocol.side_by_side(pair, evaluations, show_input=show_input)
            guide = shown[-1 if pair.target else 0].pixels
            box, row = _busiest(guide), []
            for one in shown:
                scaled = np.multiply(box, one.pixels.shape[1] / guide.shape[1]).round().astype(int)
                row.append((_caption(one, pair), _panel(one.pixels, tuple(scaled))))
            rows.append(row)
    with atomic(path) as partial:
        sheet = sheet_of(rows, background="white", ink="black")
        sheet.save(partial, Image.registered_extensions()[path.suffix.lower()], quality=95)
