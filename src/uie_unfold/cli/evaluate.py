"""`uie evaluate`."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rich_click import Choice, argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import complain, progress_bar, say, show_table
from uie_unfold.errors import UserError

if TYPE_CHECKING:
    from uie_unfold.datasets.pairs import Pair
    from uie_unfold.evaluation.protocol import Evaluation, Metric, Scores
    from uie_unfold.evaluation.work import Work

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


def _differences(found: "list[Evaluation]", against: str | None) -> "dict[str, dict[str, Scores]]":
    """Each other method's scores less those of `against`, which is the first if none is named."""
    bases = [one for one in found if one.name == against] if against else found[:1]
    return {b.name: {e.name: e.less(b) for e in found if e is not b} for b in bases if found[1:]}


def _print(dataset: str, found: "list[Evaluation]", against: str | None) -> None:
    from uie_unfold.evaluation.protocol import LABELS

    metrics = found[0].metrics
    labels = [LABELS[metric] for metric in metrics]
    show_table(
        ["Method", *labels], ([e.name, *(with_interval(e, m) for m in metrics)] for e in found)
    )
    say(f"Means of {len(found[0].scores)} pictures of {dataset}, with 95% bootstrap intervals.")
    for base, others in _differences(found, against).items():
        rows = (
            [name, *(with_interval(scores, m, signed=True) for m in metrics)]
            for name, scores in others.items()
        )
        print()
        show_table([f"Less {base}", *labels], rows)
        say("These intervals are paired. One that holds 0 shows no difference.")


def _summary(work: "Work", found: "list[Evaluation]", against: str | None) -> dict[str, object]:
    return {
        "left_out": work.left_out,
        "models": {e.name: e.summary() for e in found},
        "differences": [
            {"method": name, "less": base, **scores.summary()}
            for base, others in _differences(found, against).items()
            for name, scores in others.items()
        ],
    }


def _tell_what_is_not_scored(work: "Mapping[str, Work]") -> None:
    from uie_unfold.datasets.pairs import listed
    from uie_unfold.evaluation.methods import Saved

    for dataset, one in work.items():
        if one.left_out:
            complain(
                f"{dataset}: {one.left_out} of its {one.left_out + len(one.pairs)} pictures are "
                "left out of every score, because a shipped model was trained on them. "
                "`uie split --shipped` makes the split that those models were tested on."
            )
        for method in one.methods.values():
            if isinstance(method, Saved) and method.extra:
                complain(
                    f"{method.folder}: {len(method.extra)} more than {dataset} has, which are "
                    f"not scored: {listed(method.extra)}."
                )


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
    help="One or more: a shipped model, paper-fitted, input, grey-world, udcp, fusion, or a path.",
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
@options.flag("--keep-trained", help="Also score the pictures that a shipped model trained on.")
@option("--against", metavar="NAME", help="The method that differences are taken from.")
@options.path("--save", help="Write each method's outputs under this folder.")
@_file("--figure", ".png", ".jpg", ".pdf", holds="results side by side")
@option("--show", multiple=True, metavar="NAME", help="A picture for the figure. Repeat for more.")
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
    keep_trained: bool,
    against: str | None,
    save: Path | None,
    figure: Path | None,
    show: tuple[str, ...],
    table: Path | None,
    csv: Path | None,
    html: Path | None,
    as_json: bool,
) -> None:
    """Score models and saved outputs side by side, on one dataset or several."""
    from uie_unfold.evaluation import protocol, report
    from uie_unfold.evaluation.figure import named_pairs, write_figure
    from uie_unfold.evaluation.outputs import Outputs
    from uie_unfold.evaluation.table import Table, write_table
    from uie_unfold.evaluation.work import find_work

    work = find_work(data, model + more_models, predictions, targets, keep_trained=keep_trained)
    pairs = [pair for one in work.values() for pair in one.pairs]
    names = dict.fromkeys(name for one in work.values() for name in one.methods)
    if html and len(work) > 1:
        raise UserError("--html shows one dataset. Use --table for several.")
    if lpips and any(pair.target is None for pair in pairs):
        raise UserError("LPIPS needs references, and these pictures have none.")
    if against and against not in names:
        raise UserError(f"--against: {against} is none of the methods ({', '.join(names)}).")
    if show and not figure:
        raise UserError("--show chooses the pictures of --figure. Give that too.")
    if figure:
        inputs = [path for one in work.values() for path in one.files]
        options.new_file(figure, overwrite=True, inputs=inputs)
    chosen, outputs = named_pairs(show, pairs), Outputs(save, work) if save else None
    _tell_what_is_not_scored(work)

    size = None if native else protocol.SIZE
    rules = protocol.Protocol(size=size, lpips=perceptual(lpips), no_reference=no_reference)
    results = {}
    for dataset, one in work.items():
        keep = partial(outputs.save, dataset) if outputs else None
        results[dataset] = protocol.evaluate(one.methods, with_progress(one.pairs), rules, keep)

    first = next(iter(results.values()))
    if table:
        write_table(table, Table.of(results))
    if csv:
        report.write_scores(csv, results)
    if html:
        report.write_report(html, first, rules, show_input=bool(data))
    if figure:
        write_figure(figure, results, rules, chosen, show_input=bool(data))
    if not as_json:
        for dataset, found in results.items():
            _print(dataset, found, against)
        return
    each = {name: _summary(work[name], found, against) for name, found in results.items()}
    alone = next(iter(each.values())) if data or len(first) > 1 else first[0].summary()
    print(json.dumps({"size": size, **({"datasets": each} if len(each) > 1 else alone)}, indent=1))
