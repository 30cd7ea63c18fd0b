"""Moving a clip's dates and timecode on to the start of an excerpt."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from fractions import Fraction

from uie_unfold.media.video.demux import TAG_ERRORS

# A date and a time of day, as ISO 8601 or EXIF writes them. Any zone after them stays as it is.
_MOMENT = (
    rb"(?<!\d)(?P<year>(?:19|2\d)\d\d)[-:/]?(?P<month>\d\d)[-:/]?(?P<day>\d\d)[T ]"
    rb"(?P<hour>\d\d):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:\.(?P<microsecond>\d{1,6}))?)?"
)
_DATED_TAG = re.compile(r"date|(?<!quick)time|creat", re.IGNORECASE)
_XMP_DATE = re.compile(
    rb":(?:CreateDate|DateCreated|DateTimeOriginal|DateTimeDigitized|GPSTimeStamp|shotDate|date)"
    rb"(?:\s*=\s*[\"']|>\s*(?:<rdf:Seq>\s*<rdf:li>)?)[^\"'<]*"
)
_XMP_TIMECODE = re.compile(rb"(:timeValue(?:\s*=\s*[\"']|>))([\d:;]+)")
_TIMECODE = re.compile(r"(\d\d?)[:;]([0-5]\d)[:;]([0-5]\d)([:;.])(\d{1,3})")
_ROUNDING = 1e-3  # seconds by which a frame's time may fall short of the one that was asked for


def _moved(match: re.Match[bytes], seconds: float) -> bytes:
    """With as many digits as it had, so that a box keeps its size."""
    digits = {name: found for name, found in match.groupdict().items() if found}
    if not digits:
        return match[0]
    fields = {name: int(found) for name, found in digits.items()}
    fields["microsecond"] = int(digits.get("microsecond", b"").ljust(6, b"0"))
    slack = 0 if "microsecond" in digits else _ROUNDING
    try:
        moment = datetime(**fields, tzinfo=None) + timedelta(seconds=seconds + slack)
    except ValueError:  # it only looks like a date
        return match[0]
    text = bytearray(match[0])
    for name, found in digits.items():
        width = 6 if name == "microsecond" else len(found)
        at = match.start(name) - match.start()
        text[at : at + len(found)] = (b"%0*d" % (width, getattr(moment, name)))[: len(found)]
    return bytes(text)


def later(data: bytes, seconds: float, sparing: Iterable[bytes] = ()) -> bytes:
    """With every date in it moved on, but for those within one of the texts in `sparing`."""
    spared = [re.escape(text) for text in sparing if re.search(_MOMENT, text)]
    return re.sub(b"|".join([*spared, _MOMENT]), lambda match: _moved(match, seconds), data)


def later_tags(tags: dict[str, str], seconds: float) -> dict[str, str]:
    return {
        key: later(text.encode(errors=TAG_ERRORS), seconds).decode(errors=TAG_ERRORS)
        if _DATED_TAG.search(key)
        else text
        for key, text in tags.items()
    }


def captions(tags: dict[str, str]) -> list[bytes]:
    """The texts of the tags that are not dates. A date within a title is the user's own."""
    dated = {text for key, text in tags.items() if _DATED_TAG.search(key)}
    return [text.encode(errors=TAG_ERRORS) for text in tags.values() if text not in dated]


def later_xmp(packet: bytes, seconds: float, rate: Fraction) -> bytes:
    """With the dates of the recording and its timecodes moved on, and not the dates of edits."""

    def timecode(match: re.Match[bytes]) -> bytes:
        moved = later_timecode(match[2].decode(), seconds, rate) or match[2].decode()
        return match[1] + (moved.replace(":", ";") if ";" in moved else moved).encode()

    packet = _XMP_DATE.sub(lambda match: later(match[0], seconds), packet)
    return _XMP_TIMECODE.sub(timecode, packet)


def later_timecode(text: str, seconds: float, rate: Fraction) -> str | None:
    """None if it is no timecode. One with a semicolon drops frame numbers (SMPTE ST 12-1)."""
    if not (match := _TIMECODE.fullmatch(text.strip())):
        return None
    if not seconds:
        return match[0]
    hour, minute, second, frame = (int(match[group]) for group in (1, 2, 3, 5))
    nominal = max(round(rate), 1)
    # Each minute but every tenth lacks its first numbers: 2 at 30 frames a second, and 4 at 60.
    dropped = nominal // 15 if match[4] != ":" and nominal % 30 == 0 else 0

    def frames_before(minutes: int) -> int:
        return 60 * nominal * minutes - dropped * (minutes - minutes // 10)

    minutes = 60 * hour + minute
    count = frames_before(minutes) + nominal * second + frame + round(seconds * rate)
    minutes = count // (60 * nominal)
    while count >= frames_before(minutes + 1) + (dropped if (minutes + 1) % 10 else 0):
        minutes += 1
    second, frame = divmod(count - frames_before(minutes), nominal)
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}:{second:02}{match[4]}{frame:02}"
