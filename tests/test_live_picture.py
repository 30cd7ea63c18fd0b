"""What a pilot sees: the canvas's pixels, and a feed that loses packets or dies."""

import socket
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.clips import H264
from tests.feeds import arrived, decoded, gstreamer
from tests.support import ffmpeg, free_port, serving
from uie_unfold.media.video import arrivals, rtp, udp

# Quarters with little red, as under water.
COLORS = np.uint8([[[20, 120, 160], [30, 170, 60]], [[200, 90, 40], [10, 40, 110]]])
TO_709 = "scale=out_color_matrix=bt709"
TAGS = "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1"
FROM_SRGB = "zscale=pin=bt709:tin=iec61966-2-1"
CANVAS = """() => {
  const { width, height } = picture, pixels = picture.getContext("2d");
  const at = (x, y) => [...pixels.getImageData(x * width, y * height, 1, 1).data];
  return [width, height, [0.25, 0.75].map((y) => [0.25, 0.75].map((x) => at(x, y)))];
}"""


@pytest.mark.parametrize(
    ("filters", "options", "turns", "size"),
    [
        (f"{TO_709},format=yuv420p", TAGS, 1, (120, 160)),
        (f"{TO_709},format=yuv420p10le", TAGS, 2, (160, 120)),
        (f"{TO_709},format=yuv420p,setsar=3/2", TAGS, 0, (240, 120)),
        (f"{FROM_SRGB}:p=bt2020:t=iec61966-2-1:m=bt2020nc,format=yuv420p10le", "", 0, (160, 120)),
        (
            f"{FROM_SRGB}:p=smpte432:t=iec61966-2-1:m=bt709,format=yuv420p,setsar=2",
            "",
            3,
            (120, 320),
        ),
    ],
    ids=["rotated", "10-bit", "anamorphic", "BT.2020", "P3, rotated and anamorphic"],
)
def test_the_canvas_has_the_sources_colours_and_shape(uie, page, filters, options, turns, size):
    Image.fromarray(COLORS).resize((160, 120), Image.Resampling.NEAREST).save("a.png")
    ffmpeg("-loop", 1, "-i", "a.png", "-t", 1, "-vf", filters, *options.split(), "flat.mp4")
    ffmpeg("-i", "flat.mp4", "-c", "copy", "-metadata:s:v", f"rotate={90 * turns}", "a.mp4")
    with serving("live", "a.mp4", "--strength", 0) as address:
        page.goto(address)
        expect(page.locator("#alarm")).to_have_text("Ended", timeout=60000)
        *shape, colors = page.evaluate(CANVAS)
    assert tuple(shape) == size
    opaque = np.dstack([np.rot90(COLORS, turns), np.full((2, 2), 255)])
    np.testing.assert_allclose(colors, opaque, atol=6)


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_any_lost_packet_heals_though_the_senders_clock_stands_still(uie, codec):
    """Raspberry Pi's pipeline, whose bare stream has no times."""
    encoder = {"h264": "libx264", "h265": "libx265 -x265-params log-level=none:open-gop=0"}[codec]
    options = f"-frames:v 30 -pix_fmt yuv420p -c:v {encoder} -tune zerolatency -g 10 a.{codec}"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=96x64", *options.split())
    port = free_port()
    with (
        udp.datagrams(f"udp://127.0.0.1:{port}", 60) as arriving,
        gstreamer(
            f"filesrc location=a.{codec} ! {codec}parse ! rtp{codec}pay config-interval=1 mtu=400",
            f"! udpsink host=127.0.0.1 port={port}",
        ),
    ):
        packets = []
        while sum(rtp.parse(one).is_last for one in packets) < 30:
            packets.append(next(arriving))
    packets = [one[:4] + bytes(4) + one[8:] for one in packets]  # in any version of GStreamer
    whole = decoded(packets)
    assert len(whole) == 30
    ends = [at for at, one in enumerate(packets) if rtp.parse(one).is_last]
    for lost in range(ends[0], ends[11]):
        assert np.array_equal(decoded(packets[:lost] + packets[lost + 1 :])[-10:], whole[-10:])


def transport_stream(options=H264):
    source = "-f", "lavfi", "-i", "testsrc2=96x64", "-frames:v", 50
    return ffmpeg(*source, *options.split(), "-g", 10, "-f", "mpegts", "-")


def pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


@pytest.mark.parametrize("size", [1316, 1472, 100])
def test_a_transport_stream_that_dies_releases_no_old_frames(size):
    """A sender may cut it anywhere, and some datagrams then look like RTP."""
    ended = []

    def datagrams():
        yield from pieces(transport_stream(), size)
        ended.append(True)

    shown = [(bool(ended), len(one.frames)) for one in arrived(datagrams())]
    assert len(shown) == 50
    assert sum(count for late, count in shown if not late) >= 44
    assert sum(count for late, count in shown if late) == 0


@pytest.mark.parametrize(
    ("options", "codec"),
    [
        ("-c:v libx265 -x265-params log-level=none", "hevc"),
        ("-c:v mpeg2video", "mpeg2video"),
        (f"{H264} -mpegts_start_pid 65 -mpegts_pmt_start_pid 32", "h264"),
    ],
)
def test_a_transport_stream_that_restarts_with_other_tracks_is_followed_at_once(options, codec):
    datagrams = pieces(transport_stream() + transport_stream(options), 188)
    names = [one.origin.decoder.name for one in arrived(datagrams) for _ in one.frames]
    assert names[:45] + names[-45:] == ["h264"] * 45 + [codec] * 45
    assert len(names) >= 90


def test_a_connection_that_stalls_and_then_closes_releases_no_old_frames():
    data, stalled = transport_stream(), threading.Event()

    def send():
        with listener.accept()[0] as connection:
            connection.sendall(data)
            caught_up.wait(30)
            threading.Event().wait(1.5)
            stalled.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        caught_up, late = threading.Event(), 0
        threading.Thread(target=send).start()
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
        for count, one in enumerate(arrivals.arrivals(address, threading.Event()), 1):
            late += len(one.frames) * stalled.is_set()
            if count == 46:
                caught_up.set()
    assert (count, late) == (50, 0)


def test_a_playlist_in_datagrams_opens_nothing(uie):
    Path("a.ts").write_bytes(transport_stream())
    assert not list(arrived([b"ffconcat version 1.0\nfile a.ts\n"]))
