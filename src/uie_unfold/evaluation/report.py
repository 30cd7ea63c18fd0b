"""An evaluation as a CSV file and as one self-contained HTML page."""

import base64
import io
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader
from PIL import Image

from uie_unfold.evaluation.protocol import LABELS, Evaluation, Protocol, Results
from uie_unfold.files import atomic
from uie_unfold.tables import write_csv

PICTURED = 200  # rows, which keeps the page to a few megabytes


def write_scores(path: Path, results: Results) -> None:
    """With several datasets, a last column says which."""
    metrics = list(dict.fromkeys(m for found in results.values() for m in found[0].metrics))
    rows: list[list[object]] = [
        [evaluation.name, pair.name, *map(scores.get, metrics), dataset]
        for dataset, found in results.items()
        for evaluation in found
        for pair, scores in evaluation.scores.items()
    ]
    header: list[object] = ["model", "image", *metrics, "dataset"]
    write_csv(path, (row if len(results) > 1 else row[:-1] for row in [header, *rows]))


def _embedded(pixels: np.ndarray) -> str:
    picture, stream = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((256, 256))
    picture.save(stream, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()


def write_report(
    path: Path, evaluations: list[Evaluation], protocol: Protocol, *, show_input: bool
) -> None:
    """Rows run from worst to best by the first method's first metric."""
    lead = evaluations[0]
    rows = []
    for pair in lead.ranked()[:PICTURED]:
        cells = protocol.side_by_side(pair, evaluations, show_input=show_input)
        rows.append((pair.name, [(name, _embedded(p), scores) for name, p, scores in cells]))
    templates = Environment(loader=PackageLoader("uie_unfold.evaluation", "."), autoescape=True)
    page = templates.get_template("report.html").render(
        evaluations=evaluations, lead=lead, rows=rows, labels=LABELS, size=protocol.size
    )
    with atomic(path) as partial:
        partial.write_text(page, encoding="utf-8")
