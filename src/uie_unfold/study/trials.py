"""What each participant is shown, and in which order."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from uie_unfold.datasets.pairs import pair_folders, pictures
from uie_unfold.errors import UserError
from uie_unfold.jobs.still import read_still

LONGEST_SIDE = 1600


@dataclass(frozen=True)
class Trial:
    method: str
    picture: str


class Trials:
    """Every method's version of every picture. A method is a folder, and has its name."""

    def __init__(self, folders: list[Path]) -> None:
        resolved = [folder.resolve() for folder in folders]
        depths = range(1, max(len(path.parts) for path in resolved) + 1)
        namings = ({"/".join(path.parts[-depth:]): path for path in resolved} for depth in depths)
        named = next((naming for naming in namings if len(naming) == len(folders)), None)
        if named is None:
            raise UserError("A folder is given twice.")
        for other in folders[1:]:
            pair_folders(folders[0], other)  # or the methods would be rated on different pictures
        self.paths = {
            Trial(method, picture): path
            for method, folder in named.items()
            for picture, path in pictures(folder).items()
        }

    def for_participant(self, secret: str) -> dict[str, Trial]:
        """By codes that mean nothing without the secret. The codes' order is the shuffle."""
        texts = {trial: json.dumps([secret, trial.method, trial.picture]) for trial in self.paths}
        codes = {hashlib.sha256(text.encode()).hexdigest()[:24]: t for t, text in texts.items()}
        return dict(sorted(codes.items()))

    def show(self, trial: Trial) -> Image.Image:
        """At the size of the picture's smallest version, so that size betrays no method."""
        versions = {}
        for other, path in self.paths.items():
            if other.picture == trial.picture:
                try:
                    versions[other] = read_still(path).reduced(LONGEST_SIDE).display()
                except (UserError, OSError) as error:
                    raise UserError("This picture can't be read. Tell the organiser.") from error
        size = min((version.size for version in versions.values()), key=lambda s: (s[0] * s[1], s))
        return versions[trial].convert("RGB").resize(size, Image.Resampling.LANCZOS)
