"""The sizes and switches of the network."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field, PositiveInt


@dataclass(frozen=True, kw_only=True)
class HeadConfig:
    """Makes each stage return a Correction in place of pixels."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    thumbnail: PositiveInt = 64  # side of the picture that the network is given
    working: PositiveInt = 16  # side at which the three stages run
    grid: PositiveInt = 8  # side of the grid of matrices; 1 for one matrix over the frame
    width: PositiveInt = 128  # features that describe the whole frame
    keep_white: bool = False  # no matrix may darken or tint pure white
    curves: bool = False  # a soft toe, shoulder and tone curves; black and white hold still
    features: bool = False  # paint out clutter, even the exposure, and read ImageNet features

    def __post_init__(self) -> None:
        if self.thumbnail % self.working or self.working % self.grid:
            raise ValueError("grid must divide working, and working must divide thumbnail")
        if self.working % 8:
            raise ValueError("working must be a multiple of 8")
        if self.features and self.thumbnail != 16 * self.working:
            raise ValueError("with features, thumbnail must be 16 times working")


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The defaults are the paper's network."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    width: PositiveInt = 40
    width_step: PositiveInt = 20  # channels gained at each of FeatureNet's downsamplings
    prior_mlp_width: PositiveInt = 256
    prior_width: PositiveInt = 16
    downsamplings: Annotated[int, Field(ge=1, le=3)] = 3  # of FeatureNet
    step_blocks: PositiveInt = 2  # NAFNet blocks in each of NAGDM's two operators
    basis_maps: PositiveInt = 16  # of Merge's subspace
    stages: Annotated[int, Field(ge=1, le=3)] = 3  # fewer leaves out the later ones
    color_prior: bool = True  # CPGB
    gradient_step: bool = True  # NAGDM
    transformer: bool = True  # ISF-Former
    head: HeadConfig | None = None

    def __post_init__(self) -> None:
        if min(self.width, self.prior_width) < 4:
            raise ValueError("width and prior_width must be at least 4")
        if self.head and self.head.working < 2 << self.downsamplings:
            raise ValueError("working must leave 2 pixels a side after the downsamplings")
