"""One frame size for a clip whose recording changes its own."""

from fractions import Fraction

import av
from av.filter import Graph

_ALIKE = 0.02  # shapes this close are stretched, and get no bars


class Shape:
    """The first frame's. Frames of another are scaled to fit inside it, between black bars."""

    def __init__(self, first: av.VideoFrame, pixel: Fraction) -> None:
        self._own = first.width, first.height, pixel
        self._graph: tuple[object, Graph] | None = None
        self.changed = False

    def fitted(self, frame: av.VideoFrame, pixel: Fraction) -> av.VideoFrame:
        if (frame.width, frame.height, pixel) == self._own:
            return frame
        form = frame.width, frame.height, pixel, frame.format.name
        if self._graph is None or self._graph[0] != form:
            self._graph, self.changed = (form, self._filters(frame, pixel)), True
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
        source = graph.add_buffer(
            width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
        )
        scale = graph.add("scale", "{}:{}:interl=-1".format(*size))
        pad = graph.add("pad", f"{width + width % 2}:{height + height % 2}:-1:-1")
        graph.link_nodes(source, scale, pad, graph.add("buffersink")).configure()
        return graph
