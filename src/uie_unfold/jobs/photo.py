"""One photo, from file to file."""

import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from uie_unfold.image.framing import UNFRAMED
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.written import Written
from uie_unfold.media.photo.files import copy_photo, read_photo, write_photo
from uie_unfold.media.photo.sharing import for_reframing, without_location
from uie_unfold.render.pipeline import Room, render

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

        same_blocks = format_name == "jpeg" and settings.framing == UNFRAMED and not settings.size
        photo = read_photo(source, admit, in_blocks=same_blocks)
        automatic = settings.automatic(photo.picture, photo.sensor)
        notes = settings.notes(left_alone=automatic.is_identity)
        if settings.input_lut:
            notes += ("--input-lut is for clips, and was not applied",)
        stamp = settings.stamp(video=False)
        result = for_reframing(photo, format_name, settings.framing, settings.size)
        picture = replace(photo.picture, arrays=[result.pixels])
        block = photo.jpeg_block if same_blocks else None
        room = Room(threads=threads, reuse=result.pixels.flags.writeable, jpeg_block=block)
        rendered = render(picture, settings.recipe(automatic), room=room)
        result = result if rendered is picture else result.showing(rendered)
        result = without_location(result, format_name) if settings.remove_location else result
        same = result is photo and format_name == photo.format and settings.quality is None
        if not (same and copy_photo(source, path, format_name, stamp)):
            notes += write_photo(result, path, format_name, settings.quality, stamp)
        return Written(notes, photo.damage, result.placement)
