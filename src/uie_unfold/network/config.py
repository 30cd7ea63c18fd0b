"""The sizes and switches of the network."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import ConfigDict, PositiveInt


@dataclass(frozen=True, kw_only=True)
class HeadConfig:
    """Makes each stage return a Correction in place of pixels."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    thumbnail: PositiveInt = 64  # side of the picture that the network is given
    working: PositiveInt = 16  # side at which the three stages run
    grid: PositiveInt = 8  # side of the grid of matrices
    width: PositiveInt = 128  # features that describe the whole frame
    keep_white: bool = False  # no matrix may darken or tint pure white

    def __post_init__(self) -> None:
        if self.thumbnail % self.working or self.working % self.grid:
            raise ValueError("grid must divide working, and working must divide thumbnail")
        if self.working % 8 or self.working < 16:
            raise ValueError("working must be a multiple of 8, and at least 16")


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The defaults are the paper's network."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    width: PositiveInt = 40
    width_step: PositiveInt = 20  # channels gained at each of FeatureNet's downsamplings
    prior_mlp_width: PositiveInt = 256
    prior_width: PositiveInt = 16
    color_prior: bool = True  # CPGB
    gradient_step: bool = True  # NAGDM
    transformer: bool = True  # ISF-Former
    head: HeadConfig | None = None

    def __post_init__(self) -> None:
        if min(self.width, self.prior_width) < 4:
            raise ValueError("width and prior_width must be at least 4")
