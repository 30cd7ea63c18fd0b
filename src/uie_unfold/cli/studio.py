"""`uie studio`."""

from contextlib import closing
from pathlib import Path

from rich_click import argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import say


@argument("folder", required=False, type=options.PATH, help="Photos and clips to browse.")
@options.output(help="For exports. By default, FOLDER_enhanced.")
@options.with_model
@options.correction
@options.input_lut
@options.catalog
@option("--port", type=options.PORT, help="By default, this folder's last; 0 picks a free one.")
@options.browser
def studio(
    folder: Path | None,
    output: Path | None,
    model: str,
    correction: Path | None,
    input_lut: Path | None,
    catalog: Path | None,
    port: int | None,
    browser: bool,
) -> None:
    """Compare, edit and export in the browser."""
    from uie_unfold.batch.catalog import Catalog, default_path
    from uie_unfold.jobs.settings import Settings
    from uie_unfold.web.server import listen, serve
    from uie_unfold.web.studio.app import studio_app
    from uie_unfold.web.studio.library import Library
    from uie_unfold.web.studio.state import Studio

    settings = Settings(
        model=model, correction=options.saved(correction), input_lut=options.lut(input_lut)
    )
    settings.load_model()
    stored = Catalog(catalog or default_path())
    with closing(Studio(Library(folder, output), stored, settings)) as state:
        last = stored.place(state.library.folder).get("port", 0)
        listener = listen(last, or_any=True) if port is None else listen(port)
        if port is not None or not last:  # a second studio must leave the first's port to it
            stored.set_place(state.library.folder, port=listener.getsockname()[1])
        serve(studio_app(state), listener, browser=browser, announce=say)
