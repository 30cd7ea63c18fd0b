"""What each participant is shown, and in which order."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from uie_unfold.batch.ledger import content_digest
from uie_unfold.datasets.pairs import pair_folders, pictures
from uie_unfold.errors import UserError, explain
from uie_unfold.jobs.still import read_still
from uie_unfold.kernels.threads import cores

LONGEST_SIDE = 1600


class Trial(NamedTuple):
    method: str
    picture: str
    content: str  # its file's digest


def _shown(path: Path) -> Image.Image:
    try:
        return read_still(path).reduced(LONGEST_SIDE).display()
    except (UserError, OSError) as error:
        raise UserError(f"{path}: {explain(error)}") from error


class Trials:
    """Every method's version of every picture. A method is a folder, and has its name."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = resolved = [folder.resolve() for folder in folders]
        depths = range(1, max(len(path.parts) for path in resolved) + 1)
        namings = ({"/".join(path.parts[-depth:]): path for path in resolved} for depth in depths)
        named = next((naming for naming in namings if len(naming) == len(folders)), None)
        if named is None:
            raise UserError("A folder is given twice.")
        for other in folders[1:]:
            pair_folders(folders[0], other)  # or the methods would be rated on different pictures
        self.paths = {
            Trial(method, picture, content_digest(path)): path
            for method, folder in named.items()
            for picture, path in pictures(folder).items()
        }
        self._sizes: dict[str, tuple[int, int]] = {}

    def check(self) -> None:
        """Read every picture before anyone is waiting for it, and find its smallest version."""
        with ThreadPoolExecutor(min(cores(), 4)) as pool:
            sizes = list(pool.map(lambda path: _shown(path).size, self.paths.values()))
        for size, trial in sorted(
            zip(sizes, self.paths, strict=True), key=lambda s: s[0][0] * s[0][1]
        ):
            self._sizes.setdefault(trial.picture, size)

    def for_participant(self, secret: str) -> dict[str, Trial]:
        """By codes that mean nothing without the secret. The codes' order is the shuffle."""
        texts = {trial: json.dumps([secret, *trial]) for trial in self.paths}
        codes = {hashlib.sha256(text.encode()).hexdigest()[:24]: t for t, text in texts.items()}
        return dict(sorted(codes.items()))

    def show(self, trial: Trial) -> Image.Image:
        """At the size of the picture's smallest version, so that size betrays no method."""
        path = self.paths[trial]
        if not path.is_file() or content_digest(path) != trial.content:
            raise UserError("This picture has changed. Ask the organiser to start the study again.")
        return (
            _shown(path).convert("RGB").resize(self._sizes[trial.picture], Image.Resampling.LANCZOS)
        )
