"""`uie evaluate`, `uie ablate` and `uie split`."""

import json
from collections.abc import Iterator
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from uie_unfold.cli import options, train
from uie_unfold.cli.output import progress_bar, say, show_table
from uie_unfold.errors import UserError
from uie_unfold.tables import write_csv

if TYPE_CHECKING:
    from uie_unfold.datasets.pairs import Pair
    from uie_unfold.evaluation.protocol import Metric


Lpips = Annotated[Literal["vgg", "alex"] | None, Option(help="Add LPIPS in this form.")]


def _perceptual(form: str | None) -> "tuple[str, Metric] | None":
    if form is None:
        return None
    from uie_unfold.evaluation.lpips import load_lpips

    return f"lpips_{form}", load_lpips(form)


def _with_progress(pairs: list["Pair"]) -> Iterator["Pair"]:
    with progress_bar() as update:
        for index, pair in enumerate(pairs):
            update(index / len(pairs), pair.name)
            yield pair


def evaluate(
    more_models: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    data: Annotated[Path | None, Option(help="A dataset, or a folder with no references.")] = None,
    model: Annotated[
        list[str] | None,
        Option(help="One or more: default, benchmark, input, grey-world, udcp, fusion, or a path."),
    ] = None,
    predictions: Annotated[Path | None, Option(help="Another method's saved outputs.")] = None,
    targets: Annotated[Path | None, Option(help="The references for --predictions.")] = None,
    native: Annotated[bool, Option("--native", help="Score at each picture's own size.")] = False,
    lpips: Annotated[Literal["vgg", "alex"] | None, Option(help="Add LPIPS in this form.")] = None,
    no_reference: Annotated[
        bool, Option("--no-reference", help="Add UIQM and UCIQE even where there are references.")
    ] = False,
    csv: Annotated[Path | None, Option(help="Write each picture's scores to this .csv.")] = None,
    html: Annotated[Path | None, Option(help="Write a report with pictures to this .html.")] = None,
    as_json: options.Json = False,
) -> None:
    """Score models side by side, or any method's saved outputs."""
    from uie_unfold.datasets.pairs import evaluation_pairs, pair_folders, unpaired
    from uie_unfold.evaluation import protocol, report
    from uie_unfold.evaluation.methods import load_method

    names = [*(model or []), *(more_models or [])]
    for path, suffixes in ((csv, (".csv",)), (html, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise UserError(f"{path}: the name must end in {suffixes[0]}.")
    if data and not (predictions or targets):
        pairs, methods = evaluation_pairs(data), {n: load_method(n) for n in names or ["default"]}
    elif predictions and not (data or names):
        pairs = pair_folders(predictions, targets) if targets else unpaired(predictions)
        methods = {predictions.resolve().name: load_method("input")}
    else:
        raise UserError("Give --data with --model, or --predictions with --targets.")
    perceptual = None
    if lpips:
        from uie_unfold.evaluation.lpips import load_lpips

        if pairs[0].target is None:
            raise UserError("LPIPS needs references, and these pictures have none.")
        perceptual = f"lpips_{lpips}", load_lpips(lpips)
    size = None if native else protocol.SIZE
    rules = protocol.Protocol(size=size, lpips=perceptual, no_reference=no_reference)
    evaluations = protocol.evaluate(methods, _with_progress(pairs), rules)
    if csv:
        report.write_scores(csv, evaluations)
    if html:
        report.write_report(html, evaluations, rules, show_input=bool(data))
    if as_json:
        by_model = {"models": {e.name: e.summary() for e in evaluations}}
        print(
            json.dumps({"size": size, **(by_model if data else evaluations[0].summary())}, indent=1)
        )
        return
    metrics, cell = evaluations[0].metrics, "{:.3f} ({:.3f}–{:.3f})"
    show_table(
        ["Method", *(protocol.LABELS[metric] for metric in metrics)],
        ([e.name, *(cell.format(e.mean(m), *e.interval(m)) for m in metrics)] for e in evaluations),
    )
    say(f"Means of {len(pairs)} pictures, with 95% bootstrap intervals.")


def ablate(
    data: train.Data,
    config: Annotated[str, Argument(help="A preset or a TOML file.")] = "ablation",
    output: Annotated[Path, Option("--output", "-o", help="Holds the runs.")] = Path(
        "runs/ablation"
    ),
    steps: train.Steps = None,
    seeds: Annotated[int, Option(min=1, help="How often to train each row.")] = 2,
    lpips: Lpips = None,
) -> None:
    """Train Table II's seven rows and a one-stage row on one budget, and print test scores."""
    from uie_unfold.datasets.pairs import evaluation_pairs, subfolder
    from uie_unfold.evaluation import ablation, protocol
    from uie_unfold.evaluation.methods import load_method

    recipe = train.recipe(config, steps, None, None)
    dataset = data / recipe.sources[0].folder
    if not (subfolder(dataset, "test") or subfolder(dataset, "test_samples")):
        raise UserError(f"{dataset}: has no test folder. Make one with `uie split`.")
    pairs, variants = evaluation_pairs(dataset), ablation.variants(recipe, seeds)
    # A network that returns pixels is scored on them, at the size that it was trained at.
    size = protocol.SIZE if recipe.network.head else recipe.size
    rules = protocol.Protocol(size=size, lpips=_perceptual(lpips))
    results = [train.run_training(v.config, data, output / v.name) for v in variants]
    if None in results:
        raise typer.Exit  # not the main process
    methods = {v.name: load_method(str(output / v.name)) for v in variants}
    evaluations = protocol.evaluate(methods, _with_progress(pairs), rules)
    metrics, rows = evaluations[0].metrics, []
    for row in ablation.ROWS:
        own = [e for v, e in zip(variants, evaluations, strict=True) if v.row == row]
        rows.append(row.cells + [ablation.over_seeds([e.mean(m) for e in own]) for m in metrics])
    show_table([*ablation.COLUMNS, *(protocol.LABELS[metric] for metric in metrics)], rows)
    say(f"At {size}×{size}." + " Means and standard deviations over seeds." * (seeds > 1))


def split(
    dataset: Annotated[Path, Argument(help="UIEB, LSUI or EUVP, as downloaded.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Make the paper's train and test split, and report duplicates that cross it."""
    from uie_unfold.datasets.duplicates import Duplicate, crossing_duplicates
    from uie_unfold.datasets.split import paper_split, write_split

    parts = paper_split(dataset, seed)
    duplicates = crossing_duplicates(parts)
    write_split(parts, output)
    listing = output / "duplicates.csv"
    write_csv(listing, [[field.name for field in fields(Duplicate)], *map(astuple, duplicates)])
    exact = sum(duplicate.exact for duplicate in duplicates)
    say(f"{output}: " + ", ".join(f"{len(pairs)} {part}" for part, pairs in parts.items()))
    say(f"{exact} duplicates and {len(duplicates) - exact} near-duplicates cross it: {listing}")
