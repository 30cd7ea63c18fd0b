"""Which files a batch reads, and where each result goes."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from uie_unfold.batch.ledger import Ledger
from uie_unfold.errors import UserError, explain
from uie_unfold.files import folded, is_same
from uie_unfold.jobs.look import Look
from uie_unfold.jobs.settings import Settings
from uie_unfold.media import formats, xmp
from uie_unfold.media.formats import BECOMES, SUFFIXES, VIDEO_SUFFIXES, format_of, is_video

ENHANCED = "_enhanced"
_EARLIER = "passed over, as an earlier output; name one to enhance it again"
SYSTEM_FOLDERS = {"system volume information", "$recycle.bin", "__macosx", "@eadir", "lost+found"}


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path
    look: Look = Look()  # noqa: RUF009
    notes: tuple[str, ...] = ()  # for the user, once it is written
    namesakes: tuple[Path, ...] = ()  # other pictures' outputs, for which its own has a number

    def settings(self, shared: Settings) -> Settings:
        return self.look.over(shared)


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    faults: dict[Path, str]  # inputs that can't be taken, and why
    passed_over: dict[Path, str] = field(default_factory=dict)  # found in folders, and not wanted
    file_named: bool = False  # the user gave the one output its name


def walk(folder: Path, faults: dict[Path, str], *, skip: Path | None = None) -> Iterator[Path]:
    """All pictures and clips under `folder`, in order. Links to folders are not followed."""

    def unreadable(error: OSError) -> None:
        faults[Path(error.filename)] = explain(error)

    def wanted(path: Path) -> bool:
        hidden = path.name.startswith(".") or path.name.lower() in SYSTEM_FOLDERS
        return not hidden and not (skip and is_same(skip, path))

    for root, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if wanted(Path(root, name)))
        paths = (Path(root, name) for name in sorted(names) if not name.startswith("."))
        yield from (
            path for path in paths if format_of(path) or path.suffix.lower() in formats.UNREAD
        )


def _converted(name: Path, wanted: Sequence[str]) -> Path:
    """`name` with the suffix of the format that it will be written in."""
    own = format_of(name) or ""
    fitting = [other for other in wanted if (other in VIDEO_SUFFIXES) == is_video(name)]
    chosen = fitting[0] if fitting else BECOMES.get(own, own)
    keeps = chosen == own and name.suffix.lower() != ".mpo"  # only the main picture is written
    return name if keeps else name.with_suffix(SUFFIXES[chosen][0])


def _separated(tasks: list[Task]) -> list[Task]:
    """Give tasks that share a target names of their own, from their suffix or their folder."""
    suffixes = Counter((folded(t.target), t.source.suffix.lower()) for t in tasks)
    claims = Counter(folded(task.target) for task in tasks)
    taken, result = set(claims), []
    for task in tasks:
        source, target = task.source, task.target
        twins = suffixes[folded(target), source.suffix.lower()] > 1
        if twins or (claims[folded(target)] > 1 and source.suffix != target.suffix):
            stem = f"{target.stem}_{source.absolute().parent.name if twins else source.suffix[1:]}"
            names = (target.with_stem(f"{stem}_{n}" if n > 1 else stem) for n in count(1))
            target = next(name for name in names if folded(name) not in taken)
            taken.add(folded(target))
        result.append(replace(task, target=target))
    return result


def _single(source: Path, target: Path, wanted: Sequence[str]) -> Task:
    name = format_of(target)
    if name not in formats.WRITABLE or is_video(target) != is_video(source):
        usable = [
            SUFFIXES[n][0] for n in formats.WRITABLE if (n in VIDEO_SUFFIXES) == is_video(source)
        ]
        raise UserError(f"{target}: {source.name} can be written as {', '.join(usable)}.")
    if format_of(_converted(target, wanted)) != name:
        raise UserError(f"{target}: its suffix contradicts --format or --codec.")
    return Task(source, target)


def _named_files(paths: Sequence[Path], faults: dict[Path, str]) -> list[Path]:
    """The photos and clips among them. A shell's `*` also names sidecars, which are no fault."""
    paths = [path for path in paths if not path.name.startswith("._")]
    for path in paths:
        if not path.exists():
            faults[path] = "no such file or folder."
        elif not format_of(path) and path.suffix.lower() not in formats.SIDECARS:
            faults[path] = formats.NOT_MEDIA
    return [path for path in paths if format_of(path) and path not in faults]


def each_once(tasks: list[Task], ledger: Ledger) -> list[Task]:
    tasks = list({task.source.absolute(): task for task in tasks}.values())
    # `*.jpg` on a second run also names the first run's results.
    targets = {folded(t.target) for t in tasks if folded(t.target) != folded(t.source)}
    return [t for t in tasks if not (folded(t.source) in targets and ledger.wrote(t.source))]


def plan(inputs: Sequence[Path], output: Path | None, wanted: Sequence[str] = ()) -> Plan:
    """`wanted` holds the formats to convert to: at most one for photos and one for clips."""
    faults: dict[Path, str] = {}
    folders = [path for path in inputs if path.is_dir()]
    files = _named_files([path for path in inputs if path not in folders], faults)
    if output and format_of(output) and not output.is_dir() and len(inputs) == 1 and not folders:
        return Plan([_single(path, output, wanted) for path in files], faults, file_named=True)
    if output and output.exists() and not output.is_dir():
        raise UserError(f"{output}: is a file, and these inputs need a folder.")

    tasks, passed_over, ledger, named = [], {}, Ledger(), set(files)
    for path in files:
        target = output / path.name if output else path.with_stem(path.stem + ENHANCED)
        tasks.append(Task(path, _converted(target, wanted)))
    for folder in folders:
        root = mirror(folder, folders, output)
        for path in walk(folder, faults, skip=output):
            if not format_of(path):
                passed_over[path] = f"passed over, as {path.suffix.lower()} files can't be read"
            elif path not in named and _is_output(path, ledger):
                passed_over[path] = _EARLIER
            else:
                tasks.append(Task(path, _converted(root / path.relative_to(folder), wanted)))
    return Plan(_separated(each_once(tasks, ledger)), faults, passed_over)


def mirrored(names: dict[Path, Path], root: Path, wanted: Sequence[str]) -> list[Task]:
    """As `plan` would put these files under `root`, given each one's name there."""
    return _separated([Task(path, _converted(root / name, wanted)) for path, name in names.items()])


def _is_output(path: Path, ledger: Ledger) -> bool:
    """Outputs of 0.1.0 have no stamp, and are known by their folder's record."""
    try:
        return path.is_file() and (xmp.is_stamped(path) or bool(ledger.wrote(path)))
    except OSError:
        return False  # reading it will name the fault


def mirror(folder: Path, folders: list[Path], output: Path | None) -> Path:
    """Where a folder's results go. Several folders keep as much of their paths as differs."""
    whole = folder.resolve()
    if output is None:
        return whole.parent / (whole.name + ENHANCED)
    peers = [other.resolve() for other in folders]
    if all(peer.anchor == whole.anchor for peer in peers):
        return output / whole.relative_to(os.path.commonpath(peers))
    return output / whole.drive.strip(":\\") / whole.relative_to(whole.anchor)
