"""python tools/list_splits.py DATA: list each dataset under DATA in `datasets/splits`.

Run it whenever a shipped model is trained on other pictures.
"""

import sys
from pathlib import Path

from uie_unfold.datasets.likeness import fingerprints
from uie_unfold.datasets.pairs import pictures, subfolder
from uie_unfold.datasets.shipped import LISTINGS

for dataset in sorted(Path(sys.argv[1]).iterdir()):
    lines = ["part,name,fingerprint"]
    for part in ("train", "val", "test"):
        if folder := subfolder(dataset, part):
            paths = list(pictures(subfolder(folder, "input") or folder).values())
            for path, found in zip(paths, fingerprints(paths), strict=True):
                lines.append(f"{part},{path.stem},{found.hex()}")
    (LISTINGS / f"{dataset.name}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
