import errno
import io
import json
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import av
import pytest
from playwright.sync_api import expect

from tests.clips import clip
from tests.support import (
    UIE,
    dive_picture,
    free_port,
    pixels,
    program,
    running,
    save_dive,
    serving,
    wait_for,
)
from uie_unfold.jobs.live import LiveFeed
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.video import streams
from uie_unfold.media.video.streams import public_name


def camera(folder, url):
    source = ["-re", "-loop", 1, "-i", save_dive(folder / "still.png", 320, 240), "-t", 60]
    encoder = ["-c:v", "libx264", "-tune", "zerolatency", "-g", 10, "-pix_fmt", "yuv420p"]
    return running(
        program("ffmpeg"), "-nostdin", "-v", "quiet", *source, *encoder, "-f", "mpegts", url
    )


def assert_enhanced(picture):
    assert picture[..., 0].mean() > dive_picture()[..., 0].mean() + 15


def test_a_udp_stream_reaches_the_page_reconnects_and_keeps_its_secret(tmp_path, page):
    port, log = free_port(), tmp_path / "log"
    source = f"udp://pilot:hunter2@127.0.0.1:{port}?localaddr=127.0.0.1&key=hunter2"
    with log.open("w") as errors, serving("live", source, stderr=errors) as address:
        page.goto(address)
        for _ in range(2):
            with camera(tmp_path, f"udp://127.0.0.1:{port}?pkt_size=1316"):
                expect(page.locator("body.live #state")).to_have_text("Live", timeout=60000)
                wait_for(lambda: json.load(urlopen(address + "api/status"))["fps"] > 0)
                assert_enhanced(pixels(io.BytesIO(urlopen(address + "api/frame").read())))
                expect(page.locator("#figures")).to_contain_text("ms delay")
                assert page.evaluate("document.getElementById('picture').width") == 320
            expect(page.locator("#state")).to_contain_text("Reconnecting", timeout=60000)
        assert "hunter2" not in page.content() + log.read_text()


def test_a_file_is_sent_on_as_a_stream(uie):
    url = f"tcp://127.0.0.1:{free_port()}"
    command = [*UIE, "live", clip("a.mp4", seconds=30), "--to", url]
    with running(*command, stdout=subprocess.PIPE, text=True) as process:
        assert "Reconnecting the output" in process.stdout.readline()  # nobody listens yet
        with av.open(url + "?listen=1", timeout=60) as received:
            assert_enhanced(next(received.decode(video=0)).to_ndarray(format="rgb24"))


def test_a_slow_consumer_drops_frames_and_ends_on_the_last(uie, monkeypatch):
    deliver, delivered = LiveFeed._deliver, []

    def slowly(feed, received):
        delivered.append(received.frame.time)
        time.sleep(0.25)
        deliver(feed, received)

    monkeypatch.setattr(LiveFeed, "_deliver", slowly)
    feed = LiveFeed(str(clip("a.mp4")), Settings())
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
        streams, asked = SimpleNamespace(video=[None]), 0

        def demux(self, _):
            self.asked += 1
            yield self.asked
            if self.asked < 3:
                raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    assert list(streams.live_packets(Camera(), threading.Event())) == [1, 2, 3]


def test_a_wrong_source_is_refused_at_once(uie):
    Path("a.mp4").write_text("hello")
    assert "is not an MP4" in uie("live", "a.mp4", status=1).err
    assert "not a file" in uie("live", "b.mp4", status=1).err
