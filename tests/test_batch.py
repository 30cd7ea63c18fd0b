import errno
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import uie_unfold
from tests.support import UIE, dive_picture, free_port, pixels, running, save_dive, wait_for
from uie_unfold import Correction
from uie_unfold.batch import run
from uie_unfold.batch.plan import plan
from uie_unfold.batch.run import run_batch
from uie_unfold.jobs.settings import Settings


def outputs(folder="out"):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in found if path.name[0] != ".")


def counts(result):
    return tuple(result.json[status] for status in ("enhanced", "skipped", "failed"))


def test_default_outputs_go_beside_the_inputs(uie):
    original = save_dive(Path("dive.JPG")).read_bytes()
    save_dive(Path("card/a.jpg"))
    uie("enhance", "dive.JPG", "card")
    assert outputs(".") == ["card/a.jpg", "card_enhanced/a.jpg", "dive.JPG", "dive_enhanced.JPG"]
    assert Path("dive.JPG").read_bytes() == original
    assert counts(uie("enhance", "dive.JPG", "dive_enhanced.JPG", "--json")) == (0, 1, 0)


def test_a_card_is_mirrored_without_its_clutter(uie):
    names = ["DCIM/100 GOPRO/[b]x.JPG", "DCIM/珊瑚 é.png", "a.jpeg"]
    for name in names:
        save_dive(Path("card", name))
    for name in ("._a.jpeg", "a.THM", "a.LRV", "a.xmp", ".Trashes/b.jpg", "$RECYCLE.BIN/c.jpg"):
        save_dive(Path("card", name), format="JPEG")
    for _ in range(2):
        uie("enhance", "card", "-o", "card/out")
        assert outputs("card/out") == names


def test_no_two_inputs_share_an_output(uie):
    for name in ("one/DCIM/a.jpg", "two/DCIM/a.jpg", "two/DCIM/a.png", "two/DCIM/a_png.jpg"):
        save_dive(Path(name))
    uie("enhance", "one/DCIM", "two/DCIM", "-o", "out", "--format", "JPG")
    assert outputs() == [
        "one/DCIM/a.jpg",
        "two/DCIM/a.jpg",
        "two/DCIM/a_png.jpg",
        "two/DCIM/a_png_2.jpg",
    ]
    uie("enhance", "one/DCIM/a.jpg", "two/DCIM/a.jpg", "-o", "flat")
    assert len(outputs("flat")) == 2


def test_an_input_is_never_replaced(uie):
    original = save_dive(Path("card/a.jpg")).read_bytes()
    save_dive(Path("card/a.png"))
    Path("link").symlink_to("card")
    for arguments in (["card/a.jpg", "-o", "link/a.jpg"], ["card", "-o", "card"]):
        assert "never replaced" in uie("enhance", *arguments, "--overwrite", status=1).err
    assert Path("card/a.jpg").read_bytes() == original


def test_a_rerun_skips_only_the_same_work(uie):
    for name in "ab":
        save_dive(Path(f"card/{name}.jpg"))

    def run(*options, status=0):
        return counts(uie("enhance", "card", "-o", "out", "--json", *options, status=status))

    assert run() == (2, 0, 0)
    assert run() == (0, 2, 0)
    assert run("--strength", 0.5, status=1) == (0, 0, 2)
    assert run("--strength", 0.5, "--overwrite") == (2, 0, 0)
    assert run(status=1) == (0, 0, 2)
    save_dive(Path("card/a.jpg"), 50, 50)
    Path("out/b.jpg").write_text("edited by hand")
    assert run("--strength", 0.5, status=1) == (1, 0, 1)
    assert Path("out/b.jpg").read_text() == "edited by hand"


def test_bad_files_get_a_line_each_and_the_rest_go_on(uie):
    save_dive(Path("card/good.jpg"))
    Path("card/text\x1b[31m.jpg").write_text("hello")
    Path("card/gone.jpg").symlink_to("nowhere")
    os.mkfifo("card/pipe.jpg")
    result = uie("enhance", "card", "missing.png", "-o", "out", status=1)
    assert len(result.err.splitlines()) == 4
    assert "\x1b" not in result.err
    assert outputs() == ["good.jpg"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "nope"], "neither a file nor a model"),
        (["--model", "a.jpg"], "not a model"),
        (["--format", "gif"], "choose from"),
        (["-o", "b.mp4"], "can be written as"),
        (["-o", "b.png", "--format", "jpeg"], "contradicts"),
        (["-o", "a.jpg/b/c.jpg"], "can't write"),
        (["--correction", "a.jpg"], "not a saved correction"),
        (["--correction", "none.json"], "No such file"),
        (["--device", "directml"], "no directml device"),
    ],
)
def test_a_mistake_gets_one_line(uie, arguments, cause):
    (line,) = uie("enhance", save_dive(Path("a.jpg")), *arguments, status=1).err.splitlines()
    assert cause in line


def test_lock_gives_one_colour_one_result_and_can_be_saved(uie):
    Path("card").mkdir()
    for index, water in enumerate(("I", "II", "3C")):
        picture = dive_picture(water=water)
        picture[10 + 40 * index, 10 + 60 * index] = 60, 120, 110
        Image.fromarray(picture).save(f"card/{index}.png")
    for _ in range(2):
        uie(
            "enhance",
            "card",
            "-o",
            "out",
            "--lock",
            "--save-correction",
            "look.json",
            *("--warmth", 0.3, "--denoise", 0),
        )
    colors = {tuple(pixels(f"out/{i}.png")[10 + 40 * i, 10 + 60 * i]) for i in range(3)}
    assert len(colors) == 1
    assert colors != {(60, 120, 110)}
    assert Correction.load("look.json").grid.shape == (1, 1, 3, 4)
    uie("enhance", "card/1.png", "-o", "again.png", "--correction", "look.json")
    assert np.array_equal(pixels("again.png"), pixels("out/1.png"))


@pytest.fixture
def card(tmp_path):
    first = save_dive(tmp_path / "card/0.jpg", 1600, 1200)
    for index in range(1, 60):
        shutil.copy(first, tmp_path / f"card/{index}.jpg")
    return tmp_path / "card"


def assert_whole(folder, reference):
    assert all(Path(folder, name).read_bytes() == reference for name in outputs(folder))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_whole_files_and_a_rerun_finishes(uie, card, stop):
    uie("enhance", card / "0.jpg", "-o", "reference.jpg")
    with running(*UIE, "enhance", card, "-o", "out", stderr=subprocess.PIPE) as process:
        wait_for(lambda: list(Path("out").glob("*.jpg")))
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
    done = len(outputs())
    assert 0 < done < 60
    assert counts(uie("enhance", card, "-o", "out", "--json")) == (60 - done, done, 0)
    assert_whole("out", Path("reference.jpg").read_bytes())
    assert not list(Path("out").glob("*.partial"))


@pytest.mark.parametrize("name", ["jpeg", "png", "tiff", "webp", "heic", "avif"])
def test_a_full_disk_leaves_nothing_behind(uie, name):
    command = [*UIE, "enhance", save_dive(Path("a.jpg"), 640, 480), "-o", "out", "--format", name]
    limited = ["sh", "-c", 'ulimit -f 4 && exec "$@"', "sh", *command]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert not list(Path("out").iterdir())


def test_a_cluster_matches_a_local_run_though_a_worker_is_killed(uie, card):
    uie("enhance", card / "0.jpg", "-o", "reference.jpg")
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(running(*dask, "scheduler", "--port", port, *local))
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = [stack.enter_context(running(*worker, cwd="/")) for _ in range(2)]
        from distributed import Client

        with Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        command = [*UIE, "enhance", "card", "-o", "out", "--scheduler", address]
        batch = stack.enter_context(running(*command))
        wait_for(lambda: len(list(Path("out").glob("*.jpg"))) > 5)
        workers[0].kill()
        assert len(outputs()) < 60
        assert batch.wait(120) == 0
    assert len(outputs()) == 60
    assert_whole("out", Path("reference.jpg").read_bytes())
    assert not list(Path("out").glob("*.partial"))


def test_a_folders_earlier_outputs_and_unreadable_kinds_are_named_and_passed_over(uie):
    save_dive(Path("trip/day1/a.jpg"))
    Path("trip/day1/b.INSV").write_text("a 360° clip")
    uie("enhance", "trip/day1")
    Path("trip/day1_enhanced/.uie-unfold.jsonl").unlink()
    out = uie("enhance", "trip").out
    assert "b.INSV: passed over" in out
    assert "a.jpg: passed over, as an earlier output" in out
    assert [p.parent.name for p in Path("trip_enhanced").rglob("*.jpg")] == ["day1"]
    assert uie("enhance", "trip/day1_enhanced/a.jpg", "--json").json["enhanced"] == 1
    assert "MXF" in uie("enhance", "trip/day1/b.INSV", status=1).err


def test_a_touched_input_is_done_and_one_changed_in_place_is_not(uie):
    path = save_dive(Path("a.bmp"), 600, 400)
    date = path.stat().st_mtime_ns
    uie("enhance", path)
    os.utime(path, (1e9, 1e9))
    assert uie("enhance", path, "--json").json["skipped"] == 1
    data = bytearray(path.read_bytes())
    data[100_000] ^= 255  # between the pieces that the fingerprint reads
    path.write_bytes(data)
    os.utime(path, ns=(0, date))
    assert uie("enhance", path, "--json").json["files"][0]["output"] == "a_enhanced_2.png"


def test_a_share_that_refuses_dates_gets_a_note_and_keeps_its_output(uie, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "utime", refuse)
    assert "today's date" in uie("enhance", save_dive(Path("a.jpg"))).out
    assert Path("a_enhanced.jpg").exists()


def test_a_second_run_into_a_folder_waits_for_the_first(uie):
    sources = [save_dive(Path(f"card/{number}.jpg")) for number in range(6)]
    first = run_batch(plan(sources, Path("out")), Settings())
    outcomes = [next(first)]  # it now has the folder, and files in flight
    with running(
        *UIE, "enhance", "card", "-o", "out", stderr=subprocess.PIPE, stdout=subprocess.PIPE
    ) as second:
        assert b"Waiting for another run" in second.stderr.readline()
        outcomes += first
        assert b"6 already done" in second.stdout.read()
    assert [outcome.status for outcome in outcomes] == ["enhanced"] * 6
    assert len(list(Path("out").iterdir())) == 7  # with the record


def test_a_script_gets_the_commands_files_and_outcomes(uie):
    save_dive(Path("card/a.jpg"))
    Path("card/b.jpg").write_text("not a photo")
    uie("enhance", "card", "-o", "shell", "--shadows", 0.3, "--format", "png", status=1)
    good, bad = uie_unfold.enhance_files("card", "script", shadows=0.3, format="png")
    assert good.output.read_bytes() == Path("shell/a.png").read_bytes()
    assert (good.status, bad.status, "JPEG" in bad.error) == ("enhanced", "failed", True)


def test_a_name_that_the_code_page_lacks_is_printed_escaped(tmp_path):
    command = [*UIE, "enhance", save_dive(tmp_path / "珊瑚.jpg")]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert (
        rb"\u73ca"
        in subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    )


def test_the_wait_for_workers_is_timed_so_that_windows_hears_ctrl_c(uie, monkeypatch):
    limits, wait = [], run.wait
    monkeypatch.setattr(
        run, "wait", lambda futures, limit, when: limits.append(limit) or wait(futures, limit, when)
    )
    uie("enhance", save_dive(Path("a.jpg")))
    assert 0 < max(limits) <= 1


def test_the_summary_names_the_folder_that_holds_a_cards_results(uie):
    for name in ("card/100/a.jpg", "card/101/b.jpg"):
        save_dive(Path(name))
    assert uie("enhance", "card").out.strip().endswith("card_enhanced")
    assert "See" not in uie("enhance", "card/100/a.jpg", "card/101/b.jpg").out
