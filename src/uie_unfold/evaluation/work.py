"""Which methods are scored on which pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from uie_unfold.datasets.pairs import Pair, evaluation_pairs, subfolder, unpaired
from uie_unfold.datasets.shipped import trained_on
from uie_unfold.errors import UserError
from uie_unfold.evaluation.methods import Method, Saved, load_method, training_sets

_USAGE = "Give --data with --model or --predictions, or --predictions with --targets."


@dataclass(frozen=True)
class Work:
    """One dataset's."""

    pairs: list[Pair]
    methods: dict[str, Method | Saved]
    left_out: int  # pairs that a shipped model among the methods was trained on

    @property
    def files(self) -> list[Path]:
        """Every picture that is read."""
        saved = [m.paths.values() for m in self.methods.values() if isinstance(m, Saved)]
        own = [(pair.input, pair.target) for pair in self.pairs]
        return [path for paths in (*own, *saved) for path in paths if path]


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
    if not targets:
        return {outputs[0].resolve().name: unpaired(outputs[0])}
    # There are no inputs here, so each reference stands in for its own.
    return {targets.resolve().name: [Pair(p.name, p.input, p.input) for p in unpaired(targets)]}


def find_work(
    data: Sequence[str],
    models: Sequence[str],
    predictions: Sequence[str],
    targets: Path | None,
    *,
    keep_trained: bool = False,
) -> dict[str, Work]:
    """By dataset, from what `uie evaluate` is given for each of these options."""
    folders = {name: Path(path) for name, path in _named(predictions).items()}
    if not data and models:
        raise UserError(_USAGE)
    datasets = _datasets(data, list(folders.values()), targets)
    named = _named(models or ([] if folders else ["default"]), folders=False)
    if twice := named.keys() & folders.keys():
        raise UserError(f"Two methods are called {twice.pop()}. Name one, as in NAME=FOLDER.")
    loaded = {name: load_method(path) for name, path in named.items()}
    learned = set() if keep_trained else {s for m in named.values() for s in training_sets(m)}
    work = {}
    for dataset, pairs in datasets.items():
        own = {name: subfolder(folder, dataset) for name, folder in folders.items()}
        if len(datasets) == 1:
            own = {name: found or folders[name] for name, found in own.items()}
        saved = {name: Saved.of(folder, pairs) for name, folder in own.items() if folder}
        seen = trained_on(pairs, learned)
        if len(seen) == len(pairs):
            raise UserError(
                f"{dataset}: a shipped model was trained on all {len(pairs)} of its pictures. "
                "Score it on the test part of `uie split --shipped`, or give --keep-trained."
            )
        if saved or loaded:
            unseen = [pair for pair in pairs if pair not in seen]
            work[dataset] = Work(unseen, {**saved, **loaded}, len(seen))
    for name in folders.keys() - {name for one in work.values() for name in one.methods}:
        raise UserError(f"{folders[name]}: needs a folder for each of {', '.join(datasets)}.")
    return work
