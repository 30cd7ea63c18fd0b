"""Saving each method's results, in the layout that `--predictions` reads."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.datasets.pairs import Pair
from uie_unfold.errors import UserError
from uie_unfold.evaluation.work import Work
from uie_unfold.files import atomic


def _folder_name(name: str) -> str:
    """A method may be named by a path, or by any text."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]+', "_", name).strip("_. ") or "_"


class Outputs:
    """`root/METHOD/`, and within that a folder for each dataset if there are several.

    Each is new, so that no input is replaced and no two runs' results are mixed.
    """

    def __init__(self, root: Path, work: Mapping[str, Work]) -> None:
        self._folders: dict[tuple[str, str], Path] = {}
        taken = set()
        for dataset, one in work.items():
            for method in one.methods:
                folder = root / _folder_name(method)
                if len(work) > 1:
                    folder /= _folder_name(dataset)
                if str(folder).casefold() in taken:
                    raise UserError(f"{folder}: would hold two results. Name one, as in NAME=…")
                if folder.exists() and any(folder.iterdir()):
                    raise UserError(f"{folder}: is not empty. Give --save a new folder.")
                taken.add(str(folder).casefold())
                self._folders[dataset, method] = folder

    def save(self, dataset: str, method: str, pair: Pair, result: np.ndarray) -> None:
        with atomic(self._folders[dataset, method] / f"{pair.name}.png") as partial:
            Image.fromarray(result).save(partial, "PNG", compress_level=1)
