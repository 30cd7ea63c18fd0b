"""One frame size for a clip whose recording changes its own."""

from fractions import Fraction

import av
from av.filter import Graph

_ALIKE = 0.02  # shapes this close are stretched, and get no bars


class Shape:
    """The first frame's, shrunk to `longest` as it is shown. Frames of another are scaled to fit
    inside it, between black bars."""

    def __init__(self, first: av.VideoFrame, pixel: Fraction, longest: int | None) -> None:
        self._first = self._own = first.width, first.height, pixel
        if longest and (scale := longest / max(first.width * float(pixel), first.height)) < 1:
            width, height = (2 * max(int(side * scale / 2), 1) for side in self._first[:2])
            self._own = width, height, pixel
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
        size = width, height
        if abs(wider - 1) > _ALIKE:
            size = 2 * int(width * min(wider, 1) / 2), 2 * int(height / max(wider, 1) / 2)
        graph = Graph()
        colors = f"colorspace={frame.colorspace}:range={frame.color_range}"  # or they are converted
        form = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
        source = graph.add("buffer", f"{form}:{colors}:time_base={frame.time_base}")
        scale = graph.add("scale", "{}:{}:interl=-1".format(*size))
        pad = graph.add("pad", f"{width + width % 2}:{height + height % 2}:-1:-1")
        graph.link_nodes(source, scale, pad, graph.add("buffersink")).configure()
        return graph
