import errno
import io
import json
import subprocess
import threading
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.clips import clip, first_frame, frame_times
from tests.feeds import camera, decoded, feeding, gstreamer, is_enhanced, shows, vehicle
from tests.support import (
    UIE,
    difference,
    dive_picture,
    free_port,
    pixels,
    route,
    running,
    server,
    serving,
    wait_for,
)
from uie_unfold import Correction, Edit, StreamEnhancer
from uie_unfold.jobs import newest
from uie_unfold.jobs.live import LiveFeed
from uie_unfold.jobs.settings import Settings
from uie_unfold.media import xmp
from uie_unfold.media.video import rtp, streams, udp
from uie_unfold.media.video.streams import public_name


def canvas(page):
    return pixels(io.BytesIO(page.locator("#picture").screenshot()))[:, 300:-300]


def test_a_udp_stream_reaches_the_page_is_marked_when_frozen_and_keeps_its_secret(tmp_path, page):
    port, log = free_port(), tmp_path / "log"
    source = f"udp://pilot:hunter2@127.0.0.1:{port}?localaddr=127.0.0.1&key=hunter2"
    with log.open("w") as errors, serving("live", source, stderr=errors) as address:
        page.goto(address)
        for _ in range(2):
            with camera(tmp_path, f"udp://127.0.0.1:{port}?pkt_size=1316"):
                expect(page.locator("body.live #state")).to_have_text("Live", timeout=60000)
                expect(page.locator("#figures")).to_contain_text("ms delay")
                wait_for(lambda: is_enhanced(canvas(page)))
            expect(page.locator("#alarm")).to_contain_text("Frozen")
            expect(page.locator("#figures")).to_have_text("0 fps")
        assert "hunter2" not in page.content() + log.read_text()


def test_a_file_waits_for_its_viewer_shows_its_original_and_plays_again(uie, page):
    with serving("live", clip("a.mp4", seconds=4), "--exposure", "0.5") as address:
        assert urlopen(route(address, "api/frame")).status == 204
        assert json.load(urlopen(route(address, "api/status")))["state"] == "Ready"
        page.goto(address)
        wait_for(lambda: is_enhanced(canvas(page)))
        page.keyboard.press("f")
        page.wait_for_function("() => document.fullscreenElement")
        expect(page.locator("#alarm")).to_have_text("Ended", timeout=30000)
        page.keyboard.press("b"), page.keyboard.press("r")
        expect(page.locator("body.live #badge")).to_be_visible()
        middle = canvas(page)[200:400, 240:440].mean((0, 1))
        assert middle == pytest.approx(dive_picture()[35:70, 62:98].mean((0, 1)), abs=8)


@pytest.mark.parametrize(
    ("source", "codecs"),
    [
        ("udp", ["h264", "h265", "h264"]),
        ("rtp", ["h265", "rtp-ts", "h264"]),
        ("udp265", ["h265"]),
        ("udp", ["ts", "ts265", "h264"]),
        ("sdp", ["h264"] * 2),
    ],
)
def test_a_vehicles_feed_is_joined_midway_and_followed_through_restarts(uie, source, codecs):
    port = free_port()
    description = f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
    Path("rov.sdp").write_text(description)
    address = "rov.sdp" if source == "sdp" else f"{source}://127.0.0.1:{port}"
    with ExitStack() as sender:
        sender.enter_context(vehicle(port, codecs[0]))
        with udp.datagrams(f"udp://127.0.0.1:{port}", 60) as arriving:
            assert len(list(islice(arriving, 15))) == 15
        with feeding(address, Settings()) as feed:
            wait_for(lambda: shows(feed, 320), 30)
            for width, codec in zip((352, 384), codecs[1:], strict=False):
                sender.close()
                sender.enter_context(vehicle(port, codec, width))
                wait_for(lambda: shows(feed, width), 30)  # noqa: B023


@pytest.mark.parametrize("codec", ["h264", "h265"])
def test_lost_repeated_and_swapped_packets_heal(uie, codec):
    port = free_port()
    with udp.datagrams(f"udp://127.0.0.1:{port}", 60) as arriving, vehicle(port, codec):
        packets, pictures = [], 0
        while pictures < 41:
            packets.append(next(arriving))
            pictures += rtp.parse(packets[-1]).is_last

    whole = decoded(packets)
    assert len(whole) == 41  # none is held back
    swapped = [*packets[:4], packets[5], packets[4], packets[5], *packets[6:]]
    assert np.array_equal(decoded(swapped), whole)
    rng = np.random.default_rng(0)
    spoilt = [
        p[: rng.integers(20)] if rng.random() < 0.2 else p for p in packets[: len(packets) // 2]
    ]
    assert np.array_equal(decoded(spoilt + packets[len(spoilt) :])[-1], whole[-1])


@pytest.mark.parametrize(("scheme", "codec"), [("rtp", "h264"), ("udp265", "h265")])
def test_what_is_sent_as_rtp_plays_in_gstreamer_that_joins_late(uie, scheme, codec):
    port = free_port()
    with feeding(
        str(clip("a.mp4", seconds=40)), Settings(), f"{scheme}://127.0.0.1:{port}"
    ) as feed:
        wait_for(lambda: feed.enhanced.count > 5)
        with gstreamer(
            f"udpsrc address=127.0.0.1 port={port} ! application/x-rtp,payload=96 !",
            f"rtp{codec}depay ! {codec}parse ! avdec_{codec} ! videoconvert !",
            "pngenc ! multifilesink location=got%d.png",
        ):
            wait_for(Path("got40.png").exists, 30)
    assert is_enhanced(pixels("got39.png"))


def frames_shown(address):
    return json.loads(urlopen(route(address, "api/frame")).headers.get("frame", "{}")).get(
        "number", 0
    )


@pytest.mark.parametrize("name", ["dive.mp4", "dive.MKV"])
def test_a_recording_survives_a_kill(uie, name):
    command = "live", clip("a.mp4", seconds=40), "--record", name
    with server(*command) as (process, address):
        urlopen(route(address, "api/play"), b"")
        wait_for(lambda: frames_shown(address) > 60)
        process.kill()
    assert len(frame_times(name)) >= 40
    assert is_enhanced(first_frame(name))
    assert xmp.is_stamped(Path(name))
    assert "already exists" in uie(*command, status=1).err


@pytest.mark.parametrize("given", [{}, {"correction": Correction.uniform(np.eye(3, 4)[[1, 1, 2]])}])
def test_bgr_and_monochrome_frames_get_what_rgb_does(given):
    def enhanced(frame, **options):
        return StreamEnhancer(edit=Edit(detail=0.5), warmth=0.3, **given, **options).enhance(frame)

    rgb = dive_picture()
    assert difference(enhanced(rgb[..., ::-1].copy(), bgr=True)[..., ::-1], enhanced(rgb)) < 0.01
    assert difference(enhanced(rgb), rgb) > 10
    assert np.array_equal(enhanced(rgb[..., 1]), enhanced(rgb[..., [1, 1, 1]])[..., 1])


def test_a_file_is_sent_on_as_a_stream(uie):
    url = f"tcp://127.0.0.1:{free_port()}"
    command = [*UIE, "live", clip("a.mp4", seconds=30), "--to", url]
    with running(*command, stdout=subprocess.PIPE, text=True) as process:
        assert "Reconnecting the output" in process.stdout.readline()  # nobody listens yet
        with av.open(url + "?listen=1", timeout=60) as received:
            assert is_enhanced(next(received.decode(video=0)).to_ndarray(format="rgb24"))


def test_a_burst_of_frames_is_kept_and_stale_ones_are_skipped(monkeypatch):
    now, queue = [0.0], newest.Newest()
    monkeypatch.setattr(newest, "time", SimpleNamespace(monotonic=lambda: now[0]))
    for frame in "abc":
        queue.put(frame)
    assert [queue.after(seen, 0) for seen in range(4)] == [(1, "a"), (2, "b"), (3, "c"), None]
    now[0] = 2 * newest.FRESH
    assert queue.after(0, 0) == (3, "c")


def test_a_slow_consumer_drops_frames_and_ends_on_the_last(uie, monkeypatch):
    deliver, delivered = LiveFeed._deliver, []

    def slowly(feed, received):
        delivered.append(received.frame.time)
        time.sleep(0.25)
        deliver(feed, received)

    monkeypatch.setattr(LiveFeed, "_deliver", slowly)
    feed = LiveFeed(str(clip("a.mp4")), Settings(), f"udp://127.0.0.1:{free_port()}")
    feed.start()
    assert feed.ended.wait(60)
    assert feed.error is None
    assert len(delivered) + feed.status()["dropped"] == 30 > len(delivered)
    assert delivered[-1] == pytest.approx(29 * 1001 / 30000)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@cam:554/stream",
        "rtsp://admin:hunter2/x@cam/stream",
        "rtsp://admin:a@hunter2#b@cam/stream",
        "rtsp://cam/user=admin&password=hunter2",
        "srt://cam:9000?passphrase=a@hunter2",
        "rtmp://cam/live/hunter2",
        "rtsp:/admin:hunter2@cam",
    ],
)
def test_no_part_of_a_url_that_can_hold_a_secret_is_shown(url):
    assert "hunter2" not in public_name(url)


def test_a_camera_that_says_try_again_between_frames_is_not_lost():
    class Camera:
        asked = 0

        def demux(self):
            self.asked += 1
            yield self.asked
            if self.asked < 3:
                raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    assert list(streams.live_packets(Camera(), threading.Event())) == [1, 2, 3]


def test_a_wrong_source_is_refused_at_once(uie):
    Path("a.mp4").write_text("hello")
    assert "is not an MP4" in uie("live", "a.mp4", status=1).err
    assert "not a file" in uie("live", "b.mp4", status=1).err
    assert "must start with" in uie("live", "srt://127.0.0.1:9000", status=1).err
    assert (
        "must start with" in uie("live", clip("c.mp4"), "--to", "srt://127.0.0.1:9", status=1).err
    )
    assert "and a port" in uie("live", "udp://127.0.0.1", status=1).err
    taken = f"udp://127.0.0.1:{free_port()}"
    with udp.bound(taken):
        assert "another program" in uie("live", taken, status=1).err
