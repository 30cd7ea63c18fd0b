import re
from pathlib import Path

import cv2

from tests.clips import clip
from tests.support import difference, save_dive
from uie_unfold import enhance

ROOT = Path(__file__).parents[1]


def run_examples(name):
    save_dive(Path("dive.jpg"))
    page, names = (ROOT / "docs" / name).read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, names)
    return names


def test_the_python_pages_examples_run(uie):
    names = run_examples("python.md")
    assert names["picture"].size == (160, 120)
    assert names["pixels"].shape == (120, 160, 3)


def test_the_robots_pages_examples_run(uie):
    clip("dive.mp4")
    uie("export", "default", "--standalone", "-o", "whole.onnx")
    names = run_examples("robots.md")
    assert difference(names["enhanced"], names["same"]) < 0.1
    first = cv2.VideoCapture("dive.mp4").read()[1][..., ::-1]
    assert difference(enhance(first), names["result"][..., ::-1]) < 2


def test_the_research_pages_examples_run(uie):
    names = run_examples("research.md")
    assert names["restored"].shape == names["batch"].shape
    assert names["batch"].grad.any()
    assert names["scores"]["psnr"] > 15


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, name, anchor))
    assert broken == []
