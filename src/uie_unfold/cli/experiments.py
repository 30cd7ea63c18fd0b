"""`uie ablate` and `uie split`."""

import json
from dataclasses import astuple, fields
from pathlib import Path

from rich_click import Choice, IntRange, argument, option

from uie_unfold.cli import options, train
from uie_unfold.cli.evaluate import (
    lpips_option,
    perceptual,
    table_option,
    with_interval,
    with_progress,
)
from uie_unfold.cli.output import say, show_table
from uie_unfold.errors import UserError
from uie_unfold.tables import write_csv


@argument("config", default="ablation", help="A preset or a TOML file.")
@train.data_option
@options.output(default="runs/ablation", help="Holds the runs.")
@train.steps_option
@option("--seeds", type=IntRange(1), default=2, help="How often to train each row.")
@train.pause_option
@lpips_option
@table_option
@options.as_json
def ablate(
    config: str,
    data: Path,
    output: Path,
    steps: int | None,
    seeds: int,
    deadline: float,
    lpips: str | None,
    table: Path | None,
    as_json: bool,
) -> None:
    """Train Table II's seven rows and a one-stage row on one budget, and print test scores."""
    from uie_unfold.datasets.pairs import evaluation_pairs, subfolder
    from uie_unfold.evaluation import ablation, protocol
    from uie_unfold.evaluation.methods import load_method
    from uie_unfold.evaluation.table import write_table

    recipe = train.recipe(config, steps, None, None)
    dataset = data / recipe.sources[0].folder
    if not (subfolder(dataset, "test") or subfolder(dataset, "test_samples")):
        raise UserError(f"{dataset}: has no test folder. Make one with `uie split`.")
    pairs, variants = evaluation_pairs(dataset), ablation.variants(recipe, seeds)
    # A network that returns pixels is scored on them, at the size that it was trained at.
    size = protocol.SIZE if recipe.network.head else recipe.size
    rules = protocol.Protocol(size=size, lpips=perceptual(lpips))
    for variant in variants:
        trainer = train.run_training(variant.config, data, output / variant.name, deadline)
        if trainer.spent < 1:
            return
    if not trainer.accelerator.is_main_process:
        return
    methods = {v.name: load_method(str(output / v.name)) for v in variants}
    scored = {e.name: e for e in protocol.evaluate(methods, with_progress(pairs), rules)}
    result = ablation.Ablation(
        {row: [scored[v.name] for v in variants if v.row == row] for row in ablation.ROWS}
    )
    if table:
        write_table(table, result.table(dataset.resolve().name))
    if as_json:
        print(json.dumps({"size": size, "rows": result.summary()}, indent=1))
        return
    labels = [protocol.LABELS[metric] for metric in result.metrics]
    rows = [
        [
            *row.cells,
            *(str(result.cell(row, metric)) for metric in result.metrics),
            with_interval(result.difference(row), "psnr", signed=True),
        ]
        for row in ablation.ROWS
    ]
    show_table([*ablation.COLUMNS, *labels, "PSNR less the full network's"], rows)
    over_seeds = " Means and standard deviations over seeds." if seeds > 1 else ""
    say(f"At {size}×{size}.{over_seeds} The 95% intervals are paired, over pictures.")


@argument("dataset", type=options.PATH, help="UIEB, LSUI or EUVP, as downloaded.")
@argument("more", type=options.PATH, nargs=-1, help="With --shipped, more folders to look in.")
@options.output(required=True, help="A new folder.")
@option(
    "--shipped",
    type=Choice(["lsui", "euvp-dark", "euvp-samples"], case_sensitive=False),
    help="Make this split of the shipped models, in place of a random one.",
)
@option("--seed", type=IntRange(0), help="Each gives another random split. By default, 0.")
def split(
    dataset: Path, more: tuple[Path, ...], output: Path, shipped: str | None, seed: int | None
) -> None:
    """Make our split or one of the paper's sizes, and report duplicates that cross it."""
    from uie_unfold.datasets.duplicates import Duplicate, crossing_duplicates
    from uie_unfold.datasets.shipped import datasets, shipped_split, trained_on
    from uie_unfold.datasets.split import paper_split, write_split

    if shipped and seed is not None:
        raise UserError("Give --shipped or --seed, not both.")
    if more and not shipped:
        raise UserError("A random split is made from one folder.")
    parts = shipped_split(shipped, [dataset, *more]) if shipped else paper_split(dataset, seed or 0)
    duplicates = crossing_duplicates(parts)
    write_split(parts, output)
    listing = output / "duplicates.csv"
    write_csv(listing, [[field.name for field in fields(Duplicate)], *map(astuple, duplicates)])
    exact = sum(duplicate.exact for duplicate in duplicates)
    say(f"{output}: " + ", ".join(f"{len(pairs)} {part}" for part, pairs in parts.items()))
    say(f"{exact} duplicates and {len(duplicates) - exact} near-duplicates cross it: {listing}")
    if seen := trained_on(parts["test"], datasets()):
        say(
            f"Shipped models were trained on {len(seen)} of the test pictures. To compare with "
            "those models, use --shipped."
        )
