"""Pictures in rows, with captions."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

_GAP, _CAPTION, _NARROWEST = 12, 40, 280
BACKGROUND, _INK = "#1b1b1b", "#e6e6e6"


def sheet_of(
    rows: Sequence[Sequence[tuple[str, Image.Image]]],
    *,
    background: str = BACKGROUND,
    ink: str = _INK,
) -> Image.Image:
    """Each row is centred."""
    widths = [sum(max(panel.width, _NARROWEST) + _GAP for _, panel in row) for row in rows]
    heights = [max(panel.height for _, panel in row) + _CAPTION + _GAP for row in rows]
    sheet = Image.new("RGB", (max(widths) + _GAP, sum(heights) + _GAP), background)
    draw, font, top = ImageDraw.Draw(sheet), ImageFont.load_default(20), _GAP
    for row, width, height in zip(rows, widths, heights, strict=True):
        left = _GAP + (max(widths) - width) // 2
        for caption, panel in row:
            sheet.paste(panel, (left, top))
            draw.text((left, top + panel.height + 8), caption, ink, font)
            left += max(panel.width, _NARROWEST) + _GAP
        top += height
    return sheet
