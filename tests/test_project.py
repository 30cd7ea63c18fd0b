"""The shape of the package: which way imports point, and what start-up loads."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import uie_unfold
from tests.support import UIE, output_of, save_dive

ROOT = Path(uie_unfold.__file__).parent
# Each part may import from the layers below its own.
LAYERS = [
    {"__init__", "__main__"},
    {"cli", "research"},
    {"learning"},
    {"web", "evaluation"},
    {"study", "training"},
    {"api", "calibration"},
    {"batch"},
    {"jobs", "network", "datasets"},
    {"media", "estimation", "render"},
    {"correction", "tables", "database"},
    {"image"},
    {"kernels", "runtime"},
    {"color"},
    {"account", "files", "errors", "version"},
]
RESEARCH = {"learning", "evaluation", "training", "network"}


def test_imports_point_one_way():
    depth = {part: index for index, layer in enumerate(LAYERS) for part in layer}
    wrong = []
    for path in ROOT.rglob("*.py"):
        part = path.relative_to(ROOT).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("uie_unfold."):
                other = node.module.split(".")[1]
                needs_torch = other in RESEARCH and part not in {*RESEARCH, "cli", "research"}
                if other != part and (depth[other] <= depth[part] or needs_torch):
                    wrong.append((path.name, node.module))
    # `Correction.apply` is the users' short way to `render`.
    assert sorted(wrong) == [("value.py", f"uie_unfold.render.{n}") for n in ("pipeline", "recipe")]


def run_uie(prelude, *arguments):
    script = f"import sys, atexit; {prelude}; from uie_unfold.cli import main; main()"
    return [sys.executable, "-c", script, *arguments]


def test_help_imports_no_numeric_library():
    printed = output_of(*run_uie("atexit.register(lambda: print(*sys.modules))", "--help")).decode()
    assert "enhance" in printed
    assert not {"numpy", "onnxruntime", "llvmlite", "PIL", "av", "torch"} & set(printed.split())


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "paper", "--data", "."],
        ["export", "x"],
        ["learn", ".", ".", "-o", "a.onnx"],
        ["evaluate", "--data", "."],
        ["ablate", "--data", "."],
    ],
)
def test_a_missing_extra_is_named(arguments):
    hide = "sys.modules.update(dict.fromkeys(['torch', 'onnx', 'skimage', 'scipy']))"
    done = subprocess.run(run_uie(hide, *arguments), capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[train]"' in done.stderr


def test_enhancing_leaves_the_home_folder_empty(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    unset = ("XDG_", "ORT_", "CI", "GITHUB_")  # ONNX Runtime is quiet where it detects a CI run
    environment = {name: text for name, text in os.environ.items() if not name.startswith(unset)}
    command = [*UIE, "enhance", save_dive(tmp_path / "a.jpg")]
    subprocess.run(command, env=environment | {"HOME": str(home)}, check=True)
    assert list(home.iterdir()) == []


def test_enhancing_works_in_a_thread_after_the_main_one_has_returned():
    script = """if True:
        import threading, numpy, uie_unfold
        def work():
            threading.main_thread().join()
            picture = numpy.random.default_rng(0).integers(0, 200, (900, 900, 3), "u1")
            print(uie_unfold.enhance(picture, warmth=1).shape)
        threading.Thread(target=work).start()
    """
    assert output_of(sys.executable, "-c", script).strip() == b"(900, 900, 3)"


def test_the_version_is_the_changelogs_newest(uie):
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    assert uie("--version").out.split()[1] == changelog.partition("## ")[2].split()[0]
