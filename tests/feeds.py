"""Real senders of live video, and a feed that receives them."""

import threading
from contextlib import contextmanager
from pathlib import Path

from tests.support import dive_picture, program, running, save_dive
from uie_unfold.jobs.live import LiveFeed
from uie_unfold.media.video.arrivals import from_datagrams


def camera(folder, url):
    source = ["-re", "-loop", 1, "-i", save_dive(folder / "still.png", 320, 240), "-t", 60]
    encoder = ["-c:v", "libx264", "-tune", "zerolatency", "-g", 10, "-pix_fmt", "yuv420p"]
    return running(
        program("ffmpeg"), "-nostdin", "-v", "quiet", *source, *encoder, "-f", "mpegts", url
    )


def is_enhanced(picture):
    return picture[..., 0].mean() > dive_picture()[..., 0].mean() + 15


def gstreamer(*pipeline):
    return running(program("gst-launch-1.0"), "-q", *" ".join(pipeline).split())


def vehicle(port, codec, width=320):
    """The pipeline of a BlueROV, with a still picture for its camera."""
    still = save_dive(Path(f"{width}.png"), width, 240)
    packers = {name: f"rtp{name}pay config-interval=1 pt=96 mtu=300" for name in ("h264", "h265")}
    packers |= {
        "ts": "mpegtsmux alignment=7",
        "ts265": "mpegtsmux alignment=7",
        "rtp-ts": "mpegtsmux ! rtpmp2tpay",
    }
    encoder = "x265enc option-string=log-level=none:open-gop=0" if "265" in codec else "x264enc"
    return gstreamer(
        f"filesrc location={still} ! pngdec ! videoconvert ! imagefreeze is-live=true !",
        f"video/x-raw,format=I420,framerate=30/1 ! {encoder} tune=zerolatency key-int-max=10",
        f"speed-preset=ultrafast ! {packers[codec]} ! udpsink host=127.0.0.1 port={port}",
    )


@contextmanager
def feeding(*arguments, **options):
    feed = LiveFeed(*arguments, **options)
    feed.start()
    try:
        yield feed
    finally:
        feed.stop()
    assert feed.error is None


def shows(feed, width):
    found = feed.enhanced.after(feed.enhanced.count, 1)
    picture = found and found[1][1].frame.to_ndarray(format="rgb24")
    return found and picture.shape[1] == width and is_enhanced(picture)


def arrived(datagrams):
    return filter(None, from_datagrams(datagrams, threading.Event()))


def decoded(datagrams):
    return [frame.to_ndarray(format="rgb24") for one in arrived(datagrams) for frame in one.frames]
