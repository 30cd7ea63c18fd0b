"""One frame size for a clip whose recording changes its own."""

from fractions import Fraction

import av
from av.filter import Graph

from uie_unfold.media.video.frames import filter_source

_ALIKE = 0.02  # shapes this close are stretched, and get no bars
FIELD_ROWS = 4  # of an interlaced frame, for each field to have whole rows of 4:2:0 colour


def _floored(side: float, step: int) -> int:
    return step * max(int(side / step), 1)


class Shape:
    """The first frame's, shrunk to `longest` as it is shown. Frames of another are scaled to fit
    inside it, between black bars.

    An interlaced frame is padded here to a multiple of `rows`, since only a filter's result keeps
    its field order.
    """

    def __init__(
        self, first: av.VideoFrame, pixel: Fraction, longest: int | None, rows: int
    ) -> None:
        self._first = first.width, first.height, pixel
        self._step = FIELD_ROWS if first.interlaced_frame else 2
        width, height = first.width, first.height
        if longest and (scale := longest / max(width * float(pixel), height)) < 1:
            width, height = _floored(width * scale, 2), _floored(height * scale, 2)
            if height % self._step:  # halfway between two that will do
                height += 2 if height + 2 <= longest else -2
        self._size = width, height
        if first.interlaced_frame:
            width, height = width + width % 2, height + -height % rows
        self._own = width, height, pixel
        self.padded = (width, height) if (width, height) != self._size else None
        self._graph: tuple[object, Graph] | None = None
        self.changed = False

    def fitted(self, frame: av.VideoFrame, pixel: Fraction) -> av.VideoFrame:
        if (frame.width, frame.height, pixel) == self._own:
            return frame
        form = frame.width, frame.height, pixel, frame.format.name
        if self._graph is None or self._graph[0] != form:
            self._graph = form, self._filters(frame, pixel)
            self.changed |= form[:3] != self._first
        self._graph[1].vpush(frame)
        result = self._graph[1].vpull()
        result.pts, result.time_base, result.duration = frame.pts, frame.time_base, frame.duration
        return result

    def _filters(self, frame: av.VideoFrame, pixel: Fraction) -> Graph:
        width, height, own_pixel = self._own
        wider = float((frame.width * pixel / frame.height) / (width * own_pixel / height))
        size = self._size
        if abs(wider - 1) > _ALIKE and (frame.width, frame.height, pixel) != self._first:
            size = _floored(width * min(wider, 1), 2), _floored(height / max(wider, 1), self._step)
        top = (height - size[1]) // 2 // self._step * self._step  # an odd one would swap the fields
        graph = Graph()
        source = filter_source(graph, frame)
        scale = graph.add("scale", "{}:{}:interl=-1".format(*size))
        pad = graph.add("pad", f"{width + width % 2}:{height + height % 2}:-1:{top}")
        graph.link_nodes(source, scale, pad, graph.add("buffersink")).configure()
        return graph
