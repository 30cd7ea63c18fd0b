import re
from pathlib import Path

from tests.clips import clip
from tests.support import save_dive

ROOT = Path(__file__).parents[1]


def test_the_python_pages_examples_run(uie):
    save_dive(Path("dive.jpg"))
    clip("dive.mp4")
    page, names = (ROOT / "docs/python.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(example, names)
    assert names["picture"].size == (160, 120)
    assert names["rgb"].shape == names["pixels"].shape == (120, 160, 3)


def test_every_link_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for name, anchor in links:
            target = page.parent / name if name else page
            heading = "# " + anchor.replace("-", "[ -]") + "$"
            if not target.exists() or (
                anchor and not re.search(heading, target.read_text(encoding="utf-8"), re.I | re.M)
            ):
                broken.append((page.name, name, anchor))
    assert broken == []
