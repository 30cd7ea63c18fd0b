"""Taking a log clip's frames to Rec. 709, before anything else sees them."""

import av

from uie_unfold.color.lut import Lut
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.render.input_lut import through_lut


def developed(frame: av.VideoFrame, lut: Lut | None) -> av.VideoFrame:
    """The frame as if the camera had recorded it through the LUT."""
    if lut is None:
        return frame
    form = FrameFormat.finest_of(frame)
    after = form.as_rec_709()
    result = form.twin(
        frame, lambda picture, planes: through_lut(picture, lut, after.layout, planes)
    )
    after.tag(result)
    return result
