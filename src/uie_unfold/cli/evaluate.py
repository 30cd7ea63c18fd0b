"""`uie evaluate`."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich_click import Choice, argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import progress_bar, say, show_table
from uie_unfold.errors import UserError

if TYPE_CHECKING:
    from uie_unfold.datasets.pairs import Pair
    from uie_unfold.evaluation.protocol import Metric, Results, Scores

_NAMED = "[NAME=]FOLDER"


def _file(name: str, *suffixes: str, holds: str) -> Callable[[options.Command], options.Command]:
    """An option for a file to write. Its suffix is checked before any work is done."""
    allowed = " or ".join(suffixes)

    def checked(_context: object, _option: object, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise UserError(f"{path}: the name must end in {allowed}.")
        return path

    return options.path(name, callback=checked, help=f"Write {holds} to this {allowed}.")


lpips_option = option("--lpips", type=Choice(["vgg", "alex"]), help="Add LPIPS in this form.")
table_option = _file("--table", ".md", ".tex", holds="one table")


def perceptual(form: str | None) -> "tuple[str, Metric] | None":
    if form is None:
        return None
    from uie_unfold.evaluation.lpips import load_lpips

    return f"lpips_{form}", load_lpips(form)


def with_progress(pairs: list["Pair"]) -> Iterator["Pair"]:
    with progress_bar() as update:
        for index, pair in enumerate(pairs):
            update(index / len(pairs), pair.name)
            yield pair


def with_interval(scores: "Scores", metric: str, *, signed: bool = False) -> str:
    form = "{:+.3f} ({:+.3f} to {:+.3f})" if signed else "{:.3f} ({:.3f}–{:.3f})"
    return form.format(scores.mean(metric), *scores.interval(metric))


def _print(results: "Results") -> None:
    from uie_unfold.evaluation.protocol import LABELS

    for dataset, found in results.items():
        metrics, cell = found[0].metrics, "{:.3f} ({:.3f}–{:.3f})"
        show_table(
            ["Method", *(LABELS[metric] for metric in metrics)],
            ([e.name, *(cell.format(e.mean(m), *e.interval(m)) for m in metrics)] for e in found),
        )
        say(f"Means of {len(found[0].scores)} pictures of {dataset}, with 95% bootstrap intervals.")


@argument("more_models", nargs=-1, metavar="")
@option(
    "--data",
    multiple=True,
    metavar=_NAMED,
    help="A dataset, or a folder with no references. Repeat for more.",
)
@option(
    "--model",
    multiple=True,
    help="One or more: a shipped model, input, grey-world, udcp, fusion, or a path.",
)
@option(
    "--predictions",
    multiple=True,
    metavar=_NAMED,
    help="A method's saved outputs. Repeat for more.",
)
@options.path("--targets", help="References, in place of --data.")
@options.flag("--native", help="Score at each picture's own size.")
@lpips_option
@options.flag("--no-reference", help="Add UIQM and UCIQE even where there are references.")
@table_option
@_file("--csv", ".csv", holds="each picture's scores")
@_file("--html", ".html", ".htm", holds="a report with pictures")
@options.as_json
def evaluate(
    more_models: tuple[str, ...],
    data: tuple[str, ...],
    model: tuple[str, ...],
    predictions: tuple[str, ...],
    targets: Path | None,
    native: bool,
    lpips: str | None,
    no_reference: bool,
    table: Path | None,
    csv: Path | None,
    html: Path | None,
    as_json: bool,
) -> None:
    """Score models and saved outputs side by side, on one dataset or several."""
    from uie_unfold.evaluation import protocol, report
    from uie_unfold.evaluation.table import Table, write_table
    from uie_unfold.evaluation.work import find_work

    work = find_work(data, model + more_models, predictions, targets)
    if html and len(work) > 1:
        raise UserError("--html shows one dataset. Use --table for several.")
    if lpips and any(pairs[0].target is None for pairs, _ in work.values()):
        raise UserError("LPIPS needs references, and these pictures have none.")
    size = None if native else protocol.SIZE
    rules = protocol.Protocol(size=size, lpips=perceptual(lpips), no_reference=no_reference)
    results = {
        dataset: protocol.evaluate(methods, with_progress(pairs), rules)
        for dataset, (pairs, methods) in work.items()
    }
    first = next(iter(results.values()))
    if table:
        write_table(table, Table.of(results))
    if csv:
        report.write_scores(csv, results)
    if html:
        report.write_report(html, first, rules, show_input=bool(data))
    if not as_json:
        _print(results)
        return
    each = {
        name: {"models": {e.name: e.summary() for e in found}} for name, found in results.items()
    }
    one = next(iter(each.values())) if data or len(first) > 1 else first[0].summary()
    print(json.dumps({"size": size, **({"datasets": each} if len(each) > 1 else one)}, indent=1))
