"""Pictures, programs and servers that several test files use."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
from PIL import Image
from skimage import data

from benchmarks import SHARED
from uie_unfold import Correction
from uie_unfold.batch.ledger import fingerprint
from uie_unfold.training.water import Dive, submerge

UIE = [sys.executable, "-m", "uie_unfold"]
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


@cache
def _dive(name, water, side):
    scene = Image.fromarray(getattr(data, name)()).resize((side, side))
    dive = Dive(water=water, depth=6, distance=2.5, haze=0.12)
    wet = submerge(np.asarray(scene, np.float32) / 255, dive, np.random.default_rng(0))
    return Image.fromarray((wet * 255).astype(np.uint8))


def dive_picture(width=160, height=120, *, name="coffee", water="II"):
    """One of scikit-image's public-domain photos, under simulated water."""
    return np.array(_dive(name, water, 256).resize((width, height)))


def stretch(gain, denoise=1):
    """A Correction that multiplies contrast around mid-grey."""
    matrix = np.c_[gain * np.eye(3), np.full(3, 0.5 - 0.5 * gain)]
    return Correction.uniform(matrix).adjusted(denoise=denoise)


def save_dive(path, *size, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(dive_picture(*size)).save(path, **options)
    return path


def redact(source, path):
    """Copy an uncompressed picture with a black patch, which its fingerprint does not show."""
    data = bytearray(source.read_bytes())
    data[len(data) // 4 - 2000 : len(data) // 4] = bytes(2000)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    shutil.copystat(source, path)
    assert fingerprint(path) == fingerprint(source)
    return path


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"))


def difference(first, second):
    return abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def ffmpeg(*arguments):
    return output_of(program("ffmpeg"), "-v", "error", "-y", *arguments)


def probe(path, *arguments):
    arguments = arguments or ("-show_streams", "-show_format", "-show_chapters")
    return json.loads(output_of(program("ffprobe"), "-v", "error", "-of", "json", *arguments, path))


def exiftool(*arguments):
    return output_of(program("exiftool"), "-q", "-m", *arguments)


def tags(path, *names):
    found = json.loads(exiftool("-j", "-n", *names, path))[0]
    return {name: value for name, value in found.items() if name != "SourceFile"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def server(*arguments, **options):
    """Yields a `uie` command's process, and the address of its page."""
    command = [*UIE, *arguments, "--no-browser"]
    with running(*command, stdout=subprocess.PIPE, text=True, **options) as process:
        yield process, process.stdout.readline().split()[1]


@contextmanager
def serving(*arguments, **options):
    with server(*arguments, **options) as (_, address):
        yield address


def route(address, path):
    """A path on the server whose page is at `address`, with its token."""
    return address.replace("/?", f"/{path}?")


def write_pairs(folder, count, names=("input", "target"), size=64, detail=8):
    rng = np.random.default_rng(count)
    for index in range(count):
        colors = rng.integers(0, 256, (detail, detail, 3), np.uint8)
        target = Image.fromarray(colors).resize((size, size))
        observed = Image.fromarray((np.asarray(target) * [0.4, 0.8, 0.7] + 20).astype(np.uint8))
        for name, picture in zip(names, (observed, target), strict=True):
            (folder / name).mkdir(parents=True, exist_ok=True)
            picture.save(folder / name / f"{index}.png")
    return folder
