"""What a column's heading says: its channel, its scale, and whether it is linear light."""

import re
from typing import NamedTuple

_CHANNELS = {"red": "r", "green": "g", "blue": "b"} | {letter: letter for letter in "rgbla"}
# The value of white, and the ways that headings state it.
_SCALES = {
    100: r"%|per ?cent(age)?|pct|(?<!\d)100(?!\d)",
    255: r"255|8[ _-]?bits?",
    65535: r"65535|16[ _-]?bits?",
    1: r"0(\.0)? ?(-|–|\.\.+|…|to|,) ?1(\.0)?(?!\d)|normali[sz]ed|float",
}
_LINEAR = r"(?<![a-z])lin(ear)?(?![a-z])"
# Words that change nothing. Lab's white is checked apart, and sRGB's is D65.
_PLAIN = {"value", "values", "mean", "avg", "ref", "reference", "true", "target", "measured", "to"}
_PLAIN |= {"star", "gamma", "encoded", "light", "d50", "d65", "m0", "m1", "m2", "deg"}


class Heading(NamedTuple):
    channel: str  # one of r, g, b, l and a, or empty
    scale: int | None
    linear: bool
    unknown: list[str]  # words that may change what the numbers mean


def read_heading(text: str) -> Heading:
    """Such as "sRGB R", "LAB_L", "a*", "Red (0-255)" or "R (linear, %)"."""
    text = re.sub(r"s?rgb|cie|lab|non-?linear", " ", text.lower())
    scale = next((white for white, pattern in _SCALES.items() if re.search(pattern, text)), None)
    rest = re.sub("|".join([*_SCALES.values(), _LINEAR]), " ", text)
    words = [word for word in re.findall(r"[a-z]+\d*|[1-9]\d+", rest) if word not in _PLAIN]
    channels = [_CHANNELS[word] for word in words if word in _CHANNELS]
    unknown = [word for word in words if word not in _CHANNELS]
    channel = channels[0] if len(channels) == 1 else ""
    return Heading(channel, scale, bool(re.search(_LINEAR, text)), unknown)
