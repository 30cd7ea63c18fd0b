"""Decoded frames as planar Y′CbCr arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import av
import numpy as np
from av.filter import Graph
from av.filter.context import FilterContext
from av.video.reformatter import Interpolation

from uie_unfold.color.spaces import ColorSpace, coded_space
from uie_unfold.image.orientation import OF_QUARTER_TURNS, Sensor
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.layouts import BLOCKS, Yuv

# From a frame's picture to its result, which is best made in the planes that are offered.
Fill = Callable[[Picture, Sequence[np.ndarray]], Picture]

# ITU-T H.273's codes.
_BT709, _UNSPECIFIED, _BT601, _BT2020 = 1, 2, 6, 9
_LIMITED, _FULL = 1, 2
# Matrix code → Kr, Kb, and libswscale's name for it.
_MATRICES = {
    _BT709: (0.2126, 0.0722, "ITU709"),
    4: (0.30, 0.11, "FCC"),
    5: (0.299, 0.114, "ITU601"),
    _BT601: (0.299, 0.114, "ITU601"),
    7: (0.212, 0.087, "SMPTE240M"),
    _BT2020: (0.2627, 0.0593, "BT2020"),
}
# libswscale's quick way to RGB comes out a level too dark.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def _is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == _FULL or frame.format.name.startswith("yuvj")


def filter_source(graph: Graph, frame: av.VideoFrame) -> FilterContext:
    """Where frames like this one enter a graph of filters."""
    colors = f"colorspace={frame.colorspace}:range={frame.color_range}"  # or they are converted
    form = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
    return graph.add("buffer", f"{form}:{colors}:time_base={frame.time_base}")


def _copy(frame: av.VideoFrame) -> av.VideoFrame:
    """Only a filter's result keeps the side data, such as the turn, and the field order."""
    graph = Graph()
    graph.link_nodes(filter_source(graph, frame), graph.add("copy"), graph.add("buffersink"))
    graph.vpush(frame)
    return graph.vpull()


@dataclass(frozen=True)
class FrameFormat:
    """The form in which a clip's frames are corrected and encoded."""

    source_size: tuple[int, int]
    chroma: str
    bits: int
    full_range: bool
    matrix: int
    primaries: int
    transfer: int
    quarter_turns: int  # anticlockwise, to show it upright

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "FrameFormat":
        """4:2:0 with the frame's own depth and colours. Missing tags are what players assume."""
        assumed = _BT709 if frame.width >= 1280 or frame.height > 576 else _BT601
        return cls(
            source_size=(frame.width, frame.height),
            chroma="420",
            bits=10 if frame.format.components[0].bits > 8 else 8,
            full_range=_is_full_range(frame) and not frame.format.is_rgb,
            matrix=frame.colorspace if frame.colorspace in _MATRICES else assumed,
            primaries=_BT709
            if frame.color_primaries in (0, _UNSPECIFIED)
            else frame.color_primaries,
            transfer=_BT709 if frame.color_trc in (0, _UNSPECIFIED) else frame.color_trc,
            quarter_turns=round(frame.rotation / 90),
        )

    @classmethod
    def finest_of(cls, frame: av.VideoFrame) -> "FrameFormat":
        """With the frame's own subsampling too."""
        block = 2 // frame.format.chroma_width(2), 2 // frame.format.chroma_height(2)
        chroma = next((name for name, own in BLOCKS.items() if own == block), "420")
        return replace(cls.of(frame), chroma=chroma)

    def as_rec_709(self) -> "FrameFormat":
        return replace(self, matrix=_BT709, primaries=_BT709, transfer=_BT709)

    @property
    def name(self) -> str:
        return f"yuv{self.chroma}p" + ("10le" if self.bits == 10 else "")

    @property
    def size(self) -> tuple[int, int]:
        """Whole chroma blocks, as encoders need."""
        (width, height), (across, down) = self.source_size, BLOCKS[self.chroma]
        return width + width % across, height + height % down

    @cached_property
    def layout(self) -> Yuv:
        return Yuv(self.bits, *BLOCKS[self.chroma], self.full_range, *_MATRICES[self.matrix][:2])

    @property
    def space(self) -> ColorSpace | None:
        return coded_space(self.primaries, self.transfer)

    def tag(self, target: av.VideoFrame | av.VideoCodecContext) -> None:
        target.color_range = _FULL if self.full_range else _LIMITED
        target.colorspace = self.matrix
        target.color_primaries, target.color_trc = self.primaries, self.transfer

    def planes(self, frame: av.VideoFrame) -> list[np.ndarray]:
        """Views of the frame, or of a converted copy if it has another form."""
        form = frame.format.name.replace("yuvj", "yuv"), frame.width, frame.height
        if form != (self.name, *self.source_size) or _is_full_range(frame) != self.full_range:
            matrix = _MATRICES[self.matrix][2]
            frame = frame.reformat(
                *self.source_size,
                self.name,
                src_colorspace=matrix,
                dst_colorspace=matrix,
                src_color_range=_FULL if _is_full_range(frame) or frame.format.is_rgb else _LIMITED,
                dst_color_range=_FULL if self.full_range else _LIMITED,
            )
        luma, *chroma = self._views(frame)
        if self.size != self.source_size:
            width, height = self.size
            luma = np.pad(luma, ((0, height - luma.shape[0]), (0, width - luma.shape[1])), "edge")
        return [luma, *chroma]

    def _views(self, frame: av.VideoFrame) -> list[np.ndarray]:
        dtype = self.layout.dtype
        return [
            np.ndarray((p.height, p.width), dtype, p, 0, (p.line_size, dtype.itemsize))  # type: ignore[arg-type]
            for p in frame.planes
        ]

    @property
    def orientation(self) -> int:
        return OF_QUARTER_TURNS[self.quarter_turns % 4]

    @property
    def sensor(self) -> Sensor:
        return Sensor("{}×{}".format(*self.source_size), self.orientation)

    def picture(self, frame: av.VideoFrame) -> Picture:
        planes, orientation = self.planes(frame), self.orientation
        return Picture(planes, self.space, self.layout, orientation=orientation)

    def refilled(self, frame: av.VideoFrame, fill: Fill, *, keep: bool = False) -> av.VideoFrame:
        """A frame for the encoder, with the same timing. Without `keep`, `frame` may be reused."""
        source = self.picture(frame)
        if frame.interlaced_frame and not keep and (frame.width, frame.height) == self.size:
            # The field order can't be set on a new frame, so this one is used again.
            source = replace(source, arrays=[plane.copy() for plane in source.arrays])
            result = frame.reformat(format=self.name)
            result.make_writable()
            result.pict_type = av.video.frame.PictureType.NONE
        else:
            result = av.VideoFrame(*self.size, self.name)
        planes = self._views(result)
        for plane, made in zip(planes, fill(source, planes).arrays, strict=True):
            if made is not plane:
                plane[...] = made
        self.tag(result)
        result.pts, result.duration = frame.pts, frame.duration
        if frame.time_base:
            result.time_base = frame.time_base
        return result

    def twin(self, frame: av.VideoFrame, fill: Fill) -> av.VideoFrame:
        """A new frame in this form, which is the old one in all but its samples."""
        result = _copy(frame.reformat(format=self.name))
        source = self.picture(frame)
        made = fill(source, [np.empty(plane.shape, plane.dtype) for plane in source.arrays])
        for plane, new in zip(self._views(result), made.arrays, strict=True):
            plane[...] = new[: plane.shape[0], : plane.shape[1]]  # without any padding
        return result

    def rgb(self, frame: av.VideoFrame, size: tuple[int, int] | None = None) -> np.ndarray:
        """Upright 8-bit RGB, still in the clip's own colour space. `size` is before turning."""
        matrix = _MATRICES[self.matrix][2]
        width, height = size or (frame.width, frame.height)
        pixels = frame.to_ndarray(
            width=width, height=height, format="rgb24", src_colorspace=matrix, interpolation=_EXACT
        )
        return np.rot90(pixels, self.quarter_turns)
