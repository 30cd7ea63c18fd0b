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
    "raw": tuple(_RAW.split()),
}
VIDEO_SUFFIXES = {
    "mp4": (".mp4", ".m4v"),
    "mov": (".mov",),
    "mkv": (".mkv",),
    "avi": (".avi",),
    "mts": (".mts", ".m2ts", ".ts"),
}
SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
# Formats that are only read, and what they become.
BECOMES = {"raw": "tiff", "avi": "mov", "mts": "mp4"}
# What cameras and editors put beside their files.
SIDECARS = (".thm", ".lrv", ".lrf", ".xmp", ".aae", ".xml", ".srt", ".pp3", ".dop", ".wav")
WRITABLE = [name for name in SUFFIXES if name not in BECOMES]

_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}


def format_of(path: Path) -> str | None:
    """The format that a file's name claims."""
    return _BY_SUFFIX.get(path.suffix.lower())


def is_video(path: Path) -> bool:
    return format_of(path) in VIDEO_SUFFIXES
