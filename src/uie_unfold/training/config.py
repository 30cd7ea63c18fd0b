"""A training recipe, read from TOML."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from uie_unfold.errors import UserError
from uie_unfold.network.config import NetworkConfig

PRESETS = Path(__file__).with_name("presets")

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=16)]
Kind = Literal[
    "published", "graded", "simulated", "hazy", "lamplit", "finished", "unchanged", "featureless"
]


@dataclass(frozen=True, kw_only=True)
class Source:
    """A folder under `--data`, and how its pictures become pairs (see `training.sources`)."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    folder: str = "."
    kind: Kind = "published"
    weight: PositiveFloat = 1.0


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """Each share is the chance that a sample gets that treatment. Mirroring is always on."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    crop: Share = 0.5
    smallest_crop: Annotated[float, Field(ge=0.1, le=1)] = 0.6  # as a share of the side
    turn: Share = 1.0  # a random quarter turn or transposition
    mixup: Share = 0.5
    # With either of these, each sample comes twice: as it is, and disturbed.
    clutter: Share = 0.0  # a tape, slate, rig, text or border in front of the scene
    dim: Share = 0.0  # up to four stops less exposure

    @property
    def has_twins(self) -> bool:
        return self.clutter > 0 or self.dim > 0


@dataclass(frozen=True, kw_only=True)
class LossConfig:
    """Weights of the loss's terms. The defaults are eq. 15."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    mse: NonNegativeFloat = 1.0
    ssim: NonNegativeFloat = 0.4
    rmse: NonNegativeFloat = 0.0  # per picture, so that nearly right pictures still count
    early_stages: NonNegativeFloat = 1.0  # the weight of stages 1 and 2 beside stage 3
    smooth: NonNegativeFloat = 0.0  # on differences between neighbouring cells of a Correction
    consistency: NonNegativeFloat = 0.0  # on how a sample's result differs from its twin's
    spread: NonNegativeFloat = 0.0  # on contrast and chroma, which errors alone would average away
    blush: NonNegativeFloat = 0.0  # on pink that the target does not have
    clipping: NonNegativeFloat = 0.0  # on shadows that end near black, and highlights near white
    repeat: NonNegativeFloat = 0.0  # on what a second pass changes
    # On sand that is not grey, water that is not cool, and violet. These are for finishing: they
    # begin when `casts_from` of the budget is spent.
    casts: NonNegativeFloat = 0.0
    casts_from: Share = 0.0


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    """Everything that decides a run's result. The defaults are the paper's."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    # The other two are small networks of a fixed shape, with their own samples and loss.
    task: Literal["color", "grain", "specks"] = "color"
    seed: NonNegativeInt = 0
    # The budget: steps if set, else minutes if set, else epochs.
    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    epochs: PositiveInt = 300
    batch_size: PositiveInt = 4  # per process
    size: Side = 256
    smaller_sizes: tuple[Side, ...] = ()  # each batch is also learned shrunk to these
    size_batches: tuple[PositiveInt, ...] = ()  # how much of it at each size; by default, all
    growing: Share = 0.0  # the share of the budget over which the sizes join, smallest first
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: PositiveFloat = 2e-4
    final_learning_rate: NonNegativeFloat = 1e-6
    warmup: Annotated[float, Field(ge=0, lt=1)] = 0.0  # as a share of the budget
    weight_decay: NonNegativeFloat = 0.01
    gradient_limit: PositiveFloat | None = None
    average: Annotated[float, Field(ge=0, lt=1)] = 0.0  # decay of the weights' moving average
    validate_every: PositiveInt = 500  # steps; also the interval between checkpoints
    network: NetworkConfig = NetworkConfig()  # noqa: RUF009
    loss: LossConfig = LossConfig()
    augmentation: Augmentation = Augmentation()
    sources: Annotated[tuple[Source, ...], Field(min_length=1)] = (Source(),)

    def __post_init__(self) -> None:
        if self.task != "color" and (self.size % 32 or self.smaller_sizes):
            raise ValueError(f"{self.task} needs one size, which is a multiple of 32")
        if self.network.head and self.size % self.network.head.thumbnail:
            raise ValueError("size must be a multiple of the head's thumbnail")
        if self.augmentation.has_twins and not self.network.head:
            raise ValueError("clutter and dim need a network with a head")
        if self.smaller_sizes and (self.network.head or max(self.smaller_sizes) >= self.size):
            raise ValueError("smaller_sizes must be under size, and need a network with no head")
        counts = self.size_batches
        if counts and (len(counts) != len(self.sizes) or max(counts) != self.batch_size):
            raise ValueError("size_batches needs a count for each size, the largest batch_size")

    @property
    def sizes(self) -> list[int]:
        """Every side that is trained at, smallest first."""
        return sorted({*self.smaller_sizes, self.size})

    def batches_at(self, spent: float) -> list[tuple[int, int]]:
        """Each side that has joined when this share of the budget is spent, and its batch."""
        counts = self.size_batches or [self.batch_size] * len(self.sizes)
        batches = list(zip(self.sizes, counts, strict=True))
        if spent >= self.growing:
            return batches
        return batches[: 1 + int(spent / self.growing * (len(batches) - 1))]


SCHEMA = TypeAdapter(TrainingConfig)


def parse_config(values: object, origin: object) -> TrainingConfig:
    """Check plain values; `origin` names them in the message if they are wrong."""
    try:
        return SCHEMA.validate_python(values)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise UserError(f"{origin}: {'; '.join(faults)}.") from error


def load_config(name: str | Path) -> TrainingConfig:
    """A preset by its name, or a TOML file."""
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    path = presets.get(str(name), Path(name))
    if not path.is_file():
        raise UserError(f"{name}: neither a file nor a preset ({', '.join(presets)}).")
    try:
        return parse_config(tomllib.loads(path.read_text(encoding="utf-8-sig")), path)
    except ValueError as error:
        raise UserError(f"{path}: not valid UTF-8 TOML ({error}).") from error
