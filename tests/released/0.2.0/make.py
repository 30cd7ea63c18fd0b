"""Wrote this folder, when run in it with the source of commit 71a31cf on PYTHONPATH."""

from PIL import Image

import uie_unfold

DIVE = "../0.1.0/dive.png"
correction = uie_unfold.estimate(Image.open(DIVE)).adjusted(shadows=0.3, warmth=0.2, detail=0.4)
correction.save("correction.json")
uie_unfold.enhance_files(DIVE, "outputs/correction.png", correction=correction)
