"""`uie studio`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uie_unfold.cli import options
from uie_unfold.cli.output import say


def studio(
    folder: Annotated[Path | None, Argument(help="Photos and clips to browse.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="For exports. By default, FOLDER_enhanced.")
    ] = None,
    model: options.ModelName = "default",
    port: options.Port = 0,
    browser: options.Browser = True,
) -> None:
    """Compare, adjust and export in the browser."""
    from uie_unfold.jobs.settings import Settings
    from uie_unfold.web.server import serve
    from uie_unfold.web.studio.app import studio_app
    from uie_unfold.web.studio.library import Library

    settings = Settings(model=model)
    settings.load_model()
    with closing(Library(folder, output)) as library:
        serve(studio_app(library, settings), port, browser=browser, announce=say)
