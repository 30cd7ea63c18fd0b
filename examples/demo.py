"""Enhance the photos in this folder, and put them beside their originals. `make demo` runs it."""

import sys
from pathlib import Path

from PIL import Image, ImageOps

from uie_unfold import enhance_files
from uie_unfold.jobs.sheets import sheet_of

WIDTH = 800  # of each picture on the sheet

output = Path(sys.argv[1] if sys.argv[1:] else "build/demo").absolute()
rows = []
for outcome in enhance_files(sorted(Path(__file__).parent.glob("*.jpg")), output, overwrite=True):
    if outcome.status == "failed":
        sys.exit(f"{outcome.input}: {outcome.error}")
    both = {"Before": outcome.input, "After": outcome.output}
    rows.append(
        [(name, ImageOps.contain(Image.open(p), (WIDTH, WIDTH))) for name, p in both.items()]
    )
sheet_of(rows).save(output / "before-and-after.jpg", quality=88)
print(f"Before and after: {output / 'before-and-after.jpg'}")
uie = Path(sys.executable).with_name("uie")
print(f"The enhanced photos are beside it. Now try your own: {uie} enhance PHOTO")
