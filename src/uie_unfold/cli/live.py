"""`uie live`."""

import signal
from pathlib import Path

from rich_click import argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import say
from uie_unfold.correction.edit import SLIDERS, Edit
from uie_unfold.errors import UserError

_STATUS_EVERY = 2.0  # seconds


@argument("source", help="A camera's number, a stream's URL or .sdp, or a clip.")
@option("--to", help="Send to this stream URL, in place of a page.")
@options.path("--record", help="Also write the result to this .mp4, .mov, .mkv or .ts.")
@options.path("--record-original", help="Also keep the packets as they came, in such a file.")
@options.overwrite
@options.with_model
@options.correction
@options.device
@options.port
@options.browser
@options.with_edit(*SLIDERS)
def live(
    source: str,
    to: str | None,
    record: Path | None,
    record_original: Path | None,
    overwrite: bool,
    model: str,
    correction: Path | None,
    device: str,
    port: int | None,
    browser: bool,
    edit: Edit,
) -> None:
    """Enhance a live feed, and show it in the browser or stream it on."""
    from uie_unfold.jobs.live import LiveFeed
    from uie_unfold.jobs.settings import Settings

    settings = Settings(model=model, device=device, edit=edit, correction=options.saved(correction))
    files = [file for file in (record, record_original) if file]
    for file in files:
        options.new_file(file, overwrite=overwrite, inputs=[Path(source)])
    if len({str(file.resolve()).casefold() for file in files}) < len(files):
        raise UserError(f"{record}: --record and --record-original need a file each.")
    feed = LiveFeed(source, settings, to, record, record_original)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that recordings are finished
    feed.start()
    try:
        if to:
            while not feed.ended.wait(_STATUS_EVERY):
                status = feed.status()
                line = "{state}: {fps} fps, {delay_ms} ms delay, {dropped} dropped".format(**status)
                say(line + (", not denoised so as to keep up" if status["hurried"] else ""))
        else:
            from uie_unfold.web.live import live_app
            from uie_unfold.web.server import listen_for, serve

            serve(
                live_app(feed), listen_for(f"live of {source}", port), browser=browser, announce=say
            )
    finally:
        feed.stop()
        for recording in feed.recordings:
            for part in recording.parts[1:]:
                say(f"The feed changed its format, so {recording.path} goes on in {part}.")
    if fault := feed.error or feed.recording_error:
        raise UserError(fault)
