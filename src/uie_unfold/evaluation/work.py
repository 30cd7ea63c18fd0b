"""Which methods are scored on which datasets."""

from collections.abc import Sequence
from pathlib import Path

from uie_unfold.datasets.pairs import Pair, evaluation_pairs, pair_folders, subfolder, unpaired
from uie_unfold.errors import UserError
from uie_unfold.evaluation.methods import Method, Saved, load_method

Work = dict[str, tuple[list[Pair], dict[str, Method | Saved]]]  # by dataset
_USAGE = "Give --data with --model or --predictions, or --predictions with --targets."


def _named(given: Sequence[str], *, folders: bool = True) -> dict[str, str]:
    """Each is NAME=PATH, or is named for itself."""
    named: dict[str, str] = {}
    for text in dict.fromkeys(given):
        name, path = text.split("=", 1) if "=" in text and not Path(text).exists() else ("", text)
        name = name or (Path(path).resolve().name if folders else path)
        if named.setdefault(name, path) != path:
            raise UserError(f"Two inputs are called {name}. Give each a name, as in NAME={path}.")
    return named


def _datasets(
    data: Sequence[str], outputs: list[Path], targets: Path | None
) -> dict[str, list[Pair]]:
    if data and not targets:
        return {name: evaluation_pairs(Path(path)) for name, path in _named(data).items()}
    if data or not outputs:
        raise UserError(_USAGE)
    pairs = pair_folders(outputs[0], targets) if targets else unpaired(outputs[0])
    return {(targets or outputs[0]).resolve().name: pairs}


def find_work(
    data: Sequence[str], models: Sequence[str], predictions: Sequence[str], targets: Path | None
) -> Work:
    """From what `uie evaluate` is given for each of these options."""
    folders = {name: Path(path) for name, path in _named(predictions).items()}
    if not data and models:
        raise UserError(_USAGE)
    datasets = _datasets(data, list(folders.values()), targets)
    named = _named(models or ([] if folders else ["default"]), folders=False)
    if twice := named.keys() & folders.keys():
        raise UserError(f"Two methods are called {twice.pop()}. Name one, as in NAME=FOLDER.")
    loaded = {name: load_method(path) for name, path in named.items()}
    work: Work = {}
    for dataset, pairs in datasets.items():
        own = {name: subfolder(folder, dataset) for name, folder in folders.items()}
        if len(datasets) == 1:
            own = {name: found or folders[name] for name, found in own.items()}
        saved = {name: Saved.of(folder, pairs) for name, folder in own.items() if folder}
        if saved or loaded:
            work[dataset] = pairs, {**saved, **loaded}
    for name in folders.keys() - {name for _, methods in work.values() for name in methods}:
        raise UserError(f"{folders[name]}: needs a folder for each of {', '.join(datasets)}.")
    return work
