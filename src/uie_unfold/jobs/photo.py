"""One photo, from file to file."""

import threading
from contextlib import ExitStack
from pathlib import Path

from uie_unfold.image.framing import UNFRAMED
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.written import Written
from uie_unfold.media.photo.files import copy_photo, read_photo, write_photo
from uie_unfold.media.photo.sharing import reframed, without_location

_HUGE = 64_000_000  # pixels
_one_huge_photo = threading.Lock()  # so that many cores don't mean many mosaics in memory


def enhance_photo(
    source: Path, path: Path, format_name: str, settings: Settings, *, threads: int | None = None
) -> Written:
    """Write `path` in that format."""
    with ExitStack() as stack:
        admitted = False

        def admit(width: int, height: int) -> None:
            nonlocal admitted
            if width * height > _HUGE and not admitted:
                admitted = stack.enter_context(_one_huge_photo)

        same_blocks = format_name == "jpeg" and (settings.framing, settings.size) == (
            UNFRAMED,
            None,
        )
        photo = read_photo(source, admit, in_blocks=same_blocks)
        automatic = settings.automatic(photo.picture, photo.sensor)
        correction = settings.adjusted(automatic)
        notes = settings.notes(left_alone=automatic.is_identity)
        stamp = settings.stamp(video=False)
        if same_blocks:
            result = photo.corrected_for_jpeg(correction, threads)
        else:
            result = photo.corrected(correction, threads=threads, reuse=True)
            result = reframed(result, format_name, settings.framing, settings.size)
        result = without_location(result, format_name) if settings.remove_location else result
        same = result is photo and format_name == photo.format and settings.quality is None
        if not (same and copy_photo(source, path, format_name, stamp)):
            notes += write_photo(result, path, format_name, settings.quality, stamp)
        return Written(notes, photo.damage, result.placement)
