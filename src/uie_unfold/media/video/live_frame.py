"""A frame of a live feed, with what it takes to show it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from time import monotonic

import av
import numpy as np

from uie_unfold.media.video.frames import FrameFormat

_SCALERS_MATRIX = {6: 5}  # libswscale has H.273's codes, but only one of BT.601's two


@dataclass(frozen=True)
class LiveFrame:
    frame: av.VideoFrame
    form: FrameFormat
    arrived: float  # by time.monotonic
    pixel: Fraction  # its width over its height

    @classmethod
    def now(cls, frame: av.VideoFrame, pixel: Fraction) -> "LiveFrame":
        return cls(frame, FrameFormat.of(frame), monotonic(), pixel)

    def upright(self) -> "LiveFrame":
        """Of a frame that is in its `form`, as a corrected one is."""
        turns = self.form.quarter_turns % 4
        if not turns:
            return self
        planes = [np.rot90(plane, turns) for plane in self.form.planes(self.frame)]
        height, width = planes[0].shape
        form = replace(self.form, source_size=(width, height), quarter_turns=0)
        frame = av.VideoFrame(width, height, form.name)
        form.tag(frame)
        for target, plane in zip(form.planes(frame), planes, strict=True):
            target[:] = plane
        return LiveFrame(frame, form, self.arrived, 1 / self.pixel if turns % 2 else self.pixel)

    def coded_as(self, other: FrameFormat) -> av.VideoFrame:
        """At its own size, with another's depth, matrix and range."""
        own = self.form
        if (own.name, own.matrix, own.full_range) == (other.name, other.matrix, other.full_range):
            return self.frame
        result = self.frame.reformat(
            format=other.name,
            src_colorspace=_SCALERS_MATRIX.get(own.matrix, own.matrix),
            dst_colorspace=_SCALERS_MATRIX.get(other.matrix, other.matrix),
            src_color_range=self.frame.color_range,
            dst_color_range="JPEG" if other.full_range else "MPEG",
        )
        other.tag(result)
        return result
