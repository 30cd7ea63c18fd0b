"""File formats by suffix. Imports nothing heavy."""

from pathlib import Path

_RAW = ".arw .cr2 .cr3 .crw .dng .gpr .nef .nrw .orf .ori .pef .raf .raw .rw2 .rwl .sr2 .srw"

# The first suffix of each is the one that new files get.
PHOTO_SUFFIXES = {
    "jpeg": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "png": (".png",),
    "tiff": (".tif", ".tiff"),
    "webp": (".webp",),
    "heic": (".heic", ".heif", ".hif"),
    "avif": (".avif",),
    "bmp": (".bmp",),
    "raw": tuple(_RAW.split()),
}
VIDEO_SUFFIXES = {
    "mp4": (".mp4", ".m4v"),
    "mov": (".mov",),
    "mkv": (".mkv",),
    "avi": (".avi",),
    "mts": (".mts", ".m2ts", ".m2t", ".ts"),
    "webm": (".webm",),
    "mpg": (".mpg", ".mpeg", ".vob"),
    "mod": (".mod", ".tod"),
    "mxf": (".mxf",),
    "wmv": (".wmv", ".asf"),
}
SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
# Formats that are only read, and what they become.
BECOMES = {"raw": "tiff", "bmp": "png", "avi": "mov", "mxf": "mov"}
BECOMES |= dict.fromkeys(("mts", "webm", "mpg", "mod", "wmv"), "mp4")
# What cameras and editors put beside their files.
SIDECARS: tuple[str, ...] = (
    ".thm",
    ".lrv",
    ".lrf",
    ".xmp",
    ".aae",
    ".xml",
    ".srt",
    ".pp3",
    ".dop",
    ".wav",
    ".moi",
)
SIDECARS += (".tfw", ".tifw", ".tiffw", ".jgw", ".jpw", ".jpgw", ".jpegw", ".pgw", ".pngw", ".bpw")
SIDECARS += (".bmpw", ".wpw", ".webpw", ".wld", ".prj")  # and mapping programs
# Pictures and clips that can't be read, and so are named when a folder holds them.
_UNREAD = """.insv .insp .360 .osv .braw .r3d .crm .flv .3gp .3g2 .dv .ogv .h264 .h265 .264 .265
.hevc .mjpeg .mjpg .gif .jxl .jp2 .j2k .psd .psb .exr .hdr .tga .ppm .pgm .pnm .x3f .3fr .fff .iiq
.erf .kdc .dcr .mrw .mef .mos .srf"""
UNREAD = frozenset(_UNREAD.split())
WRITABLE = [name for name in SUFFIXES if name not in BECOMES]


def _listed(names: dict[str, tuple[str, ...]]) -> str:
    *most, last = (name.upper().replace("WEB", "Web") for name in names)
    return f"{', '.join(most)} or {last}"


PHOTO_NAMES, VIDEO_NAMES = _listed(PHOTO_SUFFIXES), _listed(VIDEO_SUFFIXES)
NOT_MEDIA = f"is not named like a photo ({PHOTO_NAMES}) or a clip ({VIDEO_NAMES})."
_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}


def format_of(path: Path) -> str | None:
    """The format that a file's name claims."""
    return _BY_SUFFIX.get(path.suffix.lower())


def is_video(path: Path) -> bool:
    return format_of(path) in VIDEO_SUFFIXES
