"""Telling whether free text holds a coordinate.

A caption that is dropped by mistake costs little, and a place that is kept can't be taken back. So
what could be a coordinate counts as one, unless its name or its unit says that it is not. Every
repetition in the patterns is bounded, so the time grows only with the length of the text.
"""

import html
import re
import unicodedata
from urllib.parse import unquote

_LOOKALIKES = str.maketrans(
    {"\0": ""}  # between the letters of UTF-16 that was read as bytes
    | dict.fromkeys("º˚∘\ufffd", "°")
    | dict.fromkeys("′`\u2018\u2019\u00b4\u02b9", "'")
    | dict.fromkeys("″”“ʺ", '"')
    | dict.fromkeys("−–—\u2010\u2011", "-")
)
_NEW_WORD = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=GPS)(?=[A-Z])|_")  # in a program's names

# Numbers that look like degrees, and are not. They are taken out first.
_TIME = r"(?<![\d:+-])(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d[.,]\d{1,9}(?! ?[NSEW]\b|[.,]?\d)"
_ZONED_TIME = r"(?<![\d:+-])[0-2]\d:[0-5]\d:[0-5]\d ?[-+][01]\d:?[034][05](?![.:]?\d)"
_DATE = r"(?<![\d.])(?:\d\d?\.\d\d?\.(?:19|20)\d\d|(?:19|20)\d\d\.\d\d?\.\d\d?)(?!\d)"
_SETTING = (
    r"\b(?i:exposure(?: time)?|exp|shutter|gain|gamma|aperture|f ?number|focal length|zoom|depth"
    r"|alt|altitude|temp|temperature|heading|pitch|roll|yaw|salinity|pressure|spacing|scale|version)"
    r"\"? ?[=:]? ?[-+]?\d{1,6}\.\d{1,17}(?![\d°]| ?[NSEW]\b|[,;]? ?[-+]?\d{1,3}\.\d{3})"
)
_MEASURE = (
    r"(?<![\d.])\d{1,6}\.\d{1,17} ?(?:mm|cm|km|m|ft|ms|sec|EV|fps|dB|bar|°? ?[CF]|%)(?![\w'])"
)
_HARMLESS = re.compile("|".join([_TIME, _ZONED_TIME, _DATE, _SETTING, _MEASURE]))

_START, _END = r"(?<!\d)(?<!\d\.)", r"(?!\.?\d)"  # of a number, and not of a part of a version
_DEGREES = r"(?:1[0-7]\d|0?\d?\d)"
_SIXTIETHS = r"[0-5]?\d(?:[.,]\d{1,12})?"
_DEGREE_MARK = r" ?(?:Â?°|(?i:deg(?:rees?)?|grad)\.?) ?"
_BETWEEN = r"(?: ?[,;/|] ?| )"
_ANGLE = r"\d{1,7}(?:(?:[ .,:°'\"*dms-]{1,3}|deg )\d{1,12}){0,3}[ °'\"]{0,3}"
_FINE_ANGLE = rf"(?=\d{{1,7}}[ .,:°-]{{1,2}}\d){_ANGLE}"  # "30s 5w" is a time and a lamp
_NORTH = r"(?:[NS]|(?i:north|south|nord|süd|sud|sur|norte))"
_EAST = r"(?:[EWO]|(?i:east|west|ost|est|ouest|este|oeste))"
_UNMARKED = rf"{_DEGREES}[ :]{_SIXTIETHS}(?:[ :]{_SIXTIETHS})?"


def _decimal(places: int) -> str:
    return rf"{_DEGREES}[.,]\d{{{places},17}}"


def _with_hemispheres(angle: str, north: str, east: str) -> str:
    """In either order, with both letters before their angles or both after."""
    gap = r"[ ,;/|-]{0,3}"
    return "|".join(
        rf"{_START}{angle},?{first}{gap}{angle},?{second}(?![a-zA-Z])"
        rf"|(?<![a-zA-Z]){first}[ :=.]{{0,2}}{angle}{gap}{second}[ :=.]{{0,2}}\d"
        for first, second in ((north, east), (east, north))
    )


_FORMS = {
    "a named value": (
        r"(?i:(?<![a-z])(?:gps)?(?:lat|lon|lng|latitude?|longitude?|lat(?:lon|long|lng)|easting"
        r"|northing|breitengrad|längengrad|utm|mgrs|coord(?:inate)?s?)"
        r"(?: ?(?:deg|dd|e7|zone|\(\w{1,8}\)))?[ \"'=:>(\[,.]{0,6}[-+NSEW]? ?\d)"
    ),
    "a value whose name has other meanings": (
        r"(?i:(?<![a-z])(?:long|gps|pos|position|location|breite|länge)[ \"'=:>(\[]{1,6}"
        r"[-+NSEW]? ?\d{1,9}[.,]\d{2})"
    ),
    "decimal degrees alone": rf"{_START}(?!0[.,]){_DEGREES}[.,]\d{{4,16}}[1-9]0{{0,12}}{_END}",
    "decimal degrees, as a pair": rf"{_START}{_decimal(2)}°?{_BETWEEN}[-+]?{_decimal(2)}{_END}",
    "decimal degrees, apart": rf"{_START}{_decimal(3)}\D.{{0,40}}?{_START}{_decimal(3)}{_END}",
    "coarse degrees with a sign": (
        rf"(?<![\w.])-{_decimal(1)}°?{_BETWEEN}[-+]?{_decimal(1)}{_END}"
        rf"|{_START}{_decimal(1)}°?{_BETWEEN}-{_decimal(1)}{_END}"
    ),
    "degrees with a mark": (
        rf"{_START}{_decimal(3)}{_DEGREE_MARK}"
        rf"|{_START}{_DEGREES}(?:[.,]\d\d?)?{_DEGREE_MARK}(?:{_NORTH}|{_EAST})\b"
    ),
    "degrees and minutes": (
        rf"{_START}{_DEGREES}(?:{_DEGREE_MARK}|[do*?] ?){_SIXTIETHS} ?(?:'|m ?\d|[NSEW]\b)"
        rf"|{_START}{_DEGREES}{_DEGREE_MARK}[0-5]?\d(?:[.,]\d\d| min\w{{0,4}} \d| \d)"
    ),
    "degrees and minutes with no marks": (
        rf"(?<![\w.:])-{_UNMARKED}{_BETWEEN}[-+]?{_UNMARKED}{_END}"
        rf"|(?<![\w.:-]){_UNMARKED}{_BETWEEN}-{_UNMARKED}{_END}"
        rf"|{_START}{_DEGREES} [0-5]\d(?: [0-5]?\d)?\.\d{{1,9}}{_BETWEEN}{_UNMARKED}{_END}"
    ),
    "two hemispheres": _with_hemispheres(_ANGLE, _NORTH, _EAST),
    "two hemispheres in lower case": _with_hemispheres(_FINE_ANGLE, "[ns]", "[ew]"),
    "one hemisphere": (
        rf"{_START}\d{{1,5}}(?:[ ,:][0-5]?\d){{0,2}}[.,]\d{{3,12}}[ ,]?[NSEW]\b"
        rf"|\b[NSEW] ?\d{{1,5}}(?: [0-5]?\d)?[.,]\d{{3}}"
    ),
    "EXIF's fractions": r"(?<![\d/])\d{1,3}/1,? \d{1,9}/10{0,7},? \d{1,9}/\d",
    "NMEA 0183": r"\$G[A-Z](?:GGA|RMC|GLL|GNS),|(?<!\d)\d{4}\.\d{2,9}[ ,;]{1,2}-?\d{4,5}\.\d\d",
    "ISO 6709": (
        r"(?<![\w:])[-+]\d{1,6}\.\d{1,12}[-+]\d{1,7}\.\d"
        r"|(?<![\w:])[-+](?:\d\d){1,3}[-+]\d(?:\d\d){1,3}(?!\d)"
    ),
    "MAVLink's degrees times 10⁷": r"(?<![\w.])-?\d{8,9}[,;] ?-?(?:\d{9}|1[0-7]\d{8})(?!\d)",
    "an easting and a northing": (
        rf"(?<![\w.])\d{{6}}(?:\.\d{{1,9}})? ?(?:m? ?E)?{_BETWEEN}(?:[NYy] ?[=:]? ?)?\d{{7}}(?!\d)"
        rf"|(?<![\w.])\d{{7}}(?:\.\d{{1,9}})? ?(?:m? ?N)?{_BETWEEN}\d{{6}}(?!\d)"
        r"|(?<![\w.])[0-6]?\d ?[C-X] \d{6,7}(?:\.\d{1,9})?[ ,]{1,2}\d{5}"
        r"|\b[xX] ?[=:] ?-?\d{6}.{1,16}\b[yY] ?[=:] ?-?\d{6}"
    ),
    "MGRS": r"(?i:\b[0-6]?\d ?[C-HJ-NP-X] ?[A-HJ-NP-Z][A-HJ-NP-V] ?\d{2,5} ?\d{2,5}\b)",
    "the British grid": r"\b[HNST][A-HJ-Z] ?(?:\d{3} \d{3}|\d{4} \d{4}|\d{5} ?\d{5})\b",
    "a plus code": r"\b[2-9CFGHJMPQRVWX]{4,8}\+[2-9CFGHJMPQRVWX]{2,3}\b",
    "a link to a map": (
        r"(?i:\bgeo: ?[-+]?\d|\bgeohash\b|\bmaps\.\w{1,20}\.\w|\.[a-z]{2,3}/maps?\b|\bosm\.org/"
        r"|openstreetmap\.org/[?#gnw]|\bw3w\.co/|what3words\.com/|\bplus\.codes/|\bwaze\.com/"
        r"|\bearth\.google\.|(?<![:/])///\w{1,30}\.\w{1,30}\.\w)"
    ),
}


def has_coordinates(text: str) -> bool:
    """Whether anything in it is like a coordinate, or links to one. A place's name is not.

    >>> has_coordinates("Manta, 17°32'S 149°50'W"), has_coordinates("Manta, 18.5 m, 27°C, f/2.8")
    (True, False)
    """
    plain = unicodedata.normalize("NFKC", html.unescape(unquote(text)).translate(_LOOKALIKES))
    words = " ".join(_NEW_WORD.sub(" ", plain).split())
    rest = _HARMLESS.sub("#", words)
    return any(re.search(form, rest) for form in _FORMS.values())
