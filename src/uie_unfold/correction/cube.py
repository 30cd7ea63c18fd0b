"""A uniform Correction as a `.cube` 3D LUT."""

from uie_unfold.color.lut import Lut, lattice
from uie_unfold.color.spaces import ColorSpace
from uie_unfold.correction.value import Correction

POINTS = 33


def cube_text(
    correction: Correction, space: ColorSpace | None = None, first: Lut | None = None
) -> str:
    """The LUT for pixels in `space`, or for those that `first` takes to it."""
    if not correction.is_uniform:
        raise ValueError("A LUT can't hold a Correction that varies over the frame.")
    colors = lattice(POINTS)
    given = first.look_up(colors) if first else colors
    return Lut(
        correction.recolored(given.reshape(1, -1, 3), space).reshape(colors.shape)
    ).cube_text()
