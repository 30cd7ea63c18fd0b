"""`uie study`."""

from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING

from rich_click import argument

from uie_unfold.cli import options
from uie_unfold.cli.output import say, show_table
from uie_unfold.errors import UserError
from uie_unfold.tables import write_csv

if TYPE_CHECKING:
    from uie_unfold.study.report import Opinion


@argument("folders", nargs=-1, type=options.PATH, help="One folder for each method.")
@options.path("--ratings", default="study.sqlite", help="Where ratings are stored.")
@options.flag("--report", help="Print the results, and serve nothing.")
@options.path("--csv", help="With --report: write NAME.csv, and NAME_ratings.csv beside it.")
@options.port
@options.browser
def study(
    folders: tuple[Path, ...],
    ratings: Path,
    report: bool,
    csv: Path | None,
    port: int | None,
    browser: bool,
) -> None:
    """Run a blind study of methods' outputs on the paper's five-point scale, or report on one."""
    if report or csv:
        _report(ratings, csv, folders)
        return
    if not folders:
        raise UserError("Give a folder of outputs for each method, or --report.")

    from uie_unfold.study.ratings import Ratings
    from uie_unfold.study.trials import Trials
    from uie_unfold.web.server import listen_for, serve
    from uie_unfold.web.study import study_app

    app = study_app(Trials(folders), Ratings(ratings))
    serve(app, listen_for(f"study in {ratings.resolve()}", port), browser=browser, announce=say)


def _report(path: Path, csv: Path | None, folders: tuple[Path, ...]) -> None:
    from uie_unfold.study.ratings import Rating, Ratings
    from uie_unfold.study.report import Opinion, opinions
    from uie_unfold.study.trials import Trials

    if csv and csv.suffix.lower() != ".csv":
        raise UserError(f"{csv}: the name must end in .csv.")
    stored = Ratings(path) if path.is_file() else None
    wanted = stored.begin(Trials(folders)) if stored and folders else None
    studies = [one for one in stored.studies() if wanted in (None, one.number)] if stored else []
    if not studies:
        raise UserError(f"{path}: holds no ratings{' of those folders' * bool(folders)} yet.")
    rows = []
    for one in studies:
        results = opinions(one.ratings)
        rows += [(*astuple(opinion), one.number) for opinion in results]
        say(f"Study {one.number}: {', '.join(one.folders) or 'ratings made with 0.1.0'}")
        show_table(
            ["Method", "MOS", "95% interval", "Ratings", "Participants"], map(_cells, results)
        )
        if one.outdated:
            say(f"Left out, as their pictures have changed or gone: {one.outdated} ratings.")
    if csv:
        write_csv(csv, [[*(field.name for field in fields(Opinion)), "study"], *rows])
        ratings = [rating for one in studies for rating in one.ratings]
        write_csv(csv.with_stem(f"{csv.stem}_ratings"), [Rating._fields, *ratings])


def _cells(o: "Opinion") -> list[str]:
    score, interval = f"{o.mean:.2f} ± {o.deviation:.2f}", f"{o.low:.2f}–{o.high:.2f}"
    return [o.method, score, interval, str(o.ratings), str(o.participants)]
