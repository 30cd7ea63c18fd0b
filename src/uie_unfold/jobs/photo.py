"""One photo, from file to file."""

import shutil
import threading
from contextlib import ExitStack
from pathlib import Path

from uie_unfold.api import estimate_photo
from uie_unfold.correction.orientation import as_stored
from uie_unfold.correction.value import Correction
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.photo.files import read_photo, write_photo

_HUGE = 64_000_000  # pixels
_one_huge_photo = threading.Lock()  # so that many cores don't mean many mosaics in memory


def enhance_photo(
    source: Path, path: Path, name: str, settings: Settings, *, threads: int | None = None
) -> tuple[str, ...]:
    """Write `path` in the format `name`. Returns the notes for the user."""
    with ExitStack() as stack:
        admitted = False

        def admit(width: int, height: int) -> None:
            nonlocal admitted
            if width * height > _HUGE and not admitted:
                admitted = stack.enter_context(_one_huge_photo)

        photo = read_photo(source, admit)
        if settings.correction:
            correction = Correction(as_stored(settings.correction.grid, photo.orientation))
        else:
            correction = estimate_photo(photo, settings.load_model())
        correction = settings.adjust(correction)
        if correction.is_identity and name == photo.format and settings.quality is None:
            shutil.copyfile(source, path)  # a lossy codec would change the pixels
            return ()
        photo = photo.corrected(correction, threads=threads, reuse=True)
        return write_photo(photo, path, name, settings.quality)
