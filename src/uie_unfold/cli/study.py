"""`uie study`."""

from dataclasses import astuple, fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uie_unfold.cli import options
from uie_unfold.cli.output import say, show_table
from uie_unfold.errors import UserError
from uie_unfold.tables import write_csv


def study(
    folders: Annotated[list[Path] | None, Argument(help="One folder for each method.")] = None,
    ratings: Annotated[Path, Option(help="Where ratings are stored.")] = Path("study.sqlite"),
    report: Annotated[
        bool, Option("--report", help="Print the results, and serve nothing.")
    ] = False,
    csv: Annotated[
        Path | None, Option(help="With --report: write NAME.csv, and NAME_ratings.csv beside it.")
    ] = None,
    port: options.Port = 0,
    browser: options.Browser = True,
) -> None:
    """Run a blind study of methods' outputs on the paper's five-point scale, or report on one."""
    if report or csv:
        _report(ratings, csv)
        return
    if not folders:
        raise UserError("Give a folder of outputs for each method, or --report.")

    from uie_unfold.study.ratings import Ratings
    from uie_unfold.study.trials import Trials
    from uie_unfold.web.server import listen, serve
    from uie_unfold.web.study import study_app

    serve(study_app(Trials(folders), Ratings(ratings)), listen(port), browser=browser, announce=say)


def _report(path: Path, csv: Path | None) -> None:
    from uie_unfold.study.ratings import Rating, Ratings
    from uie_unfold.study.report import Opinion, opinions

    if csv and csv.suffix.lower() != ".csv":
        raise UserError(f"{csv}: the name must end in .csv.")
    ratings = Ratings(path).all() if path.is_file() else []
    if not ratings:
        raise UserError(f"{path}: holds no ratings yet.")
    results = opinions(ratings)
    show_table(
        ["Method", "MOS", "95% interval", "Ratings", "Participants"],
        (
            [
                o.method,
                f"{o.mean:.2f} ± {o.deviation:.2f}",
                f"{o.low:.2f}–{o.high:.2f}",
                str(o.ratings),
                str(o.participants),
            ]
            for o in results
        ),
    )
    if csv:
        write_csv(csv, [[field.name for field in fields(Opinion)], *map(astuple, results)])
        write_csv(csv.with_stem(f"{csv.stem}_ratings"), [Rating._fields, *ratings])
