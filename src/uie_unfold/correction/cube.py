"""A uniform Correction as a `.cube` 3D LUT."""

import numpy as np

from uie_unfold.color.spaces import ColorSpace
from uie_unfold.correction.value import Correction

POINTS = 33


def cube_text(correction: Correction, space: ColorSpace | None = None) -> str:
    """The LUT for pixels in `space`. Red changes fastest, as the format requires."""
    if not correction.is_uniform:
        raise ValueError("A LUT can't hold a Correction that varies over the frame.")
    blue, green, red = np.indices((POINTS,) * 3, np.float32).reshape(3, 1, -1) / (POINTS - 1)
    table = correction.recolored(np.stack([red, green, blue], axis=-1), space)[0]
    rows = (f"{r:.6f} {g:.6f} {b:.6f}\n" for r, g, b in table.tolist())
    return f'TITLE "uie-unfold"\nLUT_3D_SIZE {POINTS}\n' + "".join(rows)
