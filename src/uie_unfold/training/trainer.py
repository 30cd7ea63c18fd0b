"""The training loop, on Accelerate."""

import copy
import itertools
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from uie_unfold.errors import UserError
from uie_unfold.network.backbone import Backbone
from uie_unfold.network.unfolding import UnfoldingNetwork
from uie_unfold.training import storage
from uie_unfold.training.cleaning import CleaningObjective, CleaningSamples
from uie_unfold.training.config import TrainingConfig
from uie_unfold.training.objective import Objective
from uie_unfold.training.optimizer import Muon
from uie_unfold.training.samples import Samples
from uie_unfold.training.storage import Network, Progress
from uie_unfold.training.validation import Validation

LOG_EVERY = 20


def learning_rate(config: TrainingConfig, spent: float) -> float:
    """A linear warm-up, then a cosine, over the share of the budget that is `spent`."""
    if spent < config.warmup:
        return config.learning_rate * max(spent / config.warmup, 0.01)
    cosine = (1 + math.cos(math.pi * (spent - config.warmup) / (1 - config.warmup))) / 2
    return config.final_learning_rate + (config.learning_rate - config.final_learning_rate) * cosine


def _accelerator() -> Accelerator:
    if not torch.cuda.is_available():
        # Unless told `cpu`, processes on CPUs each train alone.
        return Accelerator(cpu=not torch.accelerator.is_available())
    torch.backends.cudnn.benchmark = True  # a run has few shapes, and uses each very often
    bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return Accelerator(mixed_precision="bf16" if bf16 else "fp16")


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Saturated gates make them, and they are slow on CPUs. The setting is the whole thread's."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _optimizer(network: nn.Module, config: TrainingConfig) -> torch.optim.Optimizer:
    if config.optimizer == "muon":
        return Muon(network, weight_decay=config.weight_decay)
    return torch.optim.AdamW(network.parameters(), weight_decay=config.weight_decay, fused=True)


def _initialise(network: Network, config: TrainingConfig, start: str | None) -> None:
    if start:
        earlier, recipe = storage.load_network(start)
        own, other = ({"task": one.task} | asdict(one.network) for one in (config, recipe))
        try:
            network.load_state_dict(earlier.state_dict())
        except RuntimeError as error:
            changed = ", ".join(f"{key} = {other[key]}" for key in own if own[key] != other[key])
            raise UserError(f"{start}: is another network than the config's: {changed}.") from error
        return
    for part in network.modules():
        if isinstance(part, Backbone):
            part.load_pretrained()


class Trainer:
    """One run, in `folder`: best.safetensors, checkpoint.safetensors and TensorBoard's logs.

    A folder that holds a checkpoint is resumed. A new run begins with the weights of `start`,
    if that is given.
    """

    def __init__(
        self, config: TrainingConfig, data: Path, folder: Path, *, start: str | None = None
    ) -> None:
        self.config, self.folder = config, folder
        self.accelerator = _accelerator()
        self.samples = (Samples if config.task == "color" else CleaningSamples)(config, data)
        torch.manual_seed(config.seed)
        self.network = storage.new_network(config)
        self.checkpoint = folder / "checkpoint.safetensors"
        if not self.checkpoint.exists():
            _initialise(self.network, config, start)
        self.network.to(self.accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).requires_grad_(False).eval()
        self.networks = nn.ModuleDict({"network": self.network, "average": self.average})
        self.optimizer = _optimizer(self.network, config)
        self.progress = Progress()
        if self.checkpoint.exists():
            self.progress = storage.load_checkpoint(
                self.checkpoint, self.networks, self.optimizer, config
            )
        objective: nn.Module = (
            Objective(self.network, config)
            if isinstance(self.network, UnfoldingNetwork)
            else CleaningObjective(self.network)
        )
        self.model, self.optimizer = self.accelerator.prepare(objective, self.optimizer)

    @property
    def spent(self) -> float:
        """The share of the budget that is used."""
        config, progress = self.config, self.progress
        if config.steps:
            return progress.step / config.steps
        if config.minutes:
            return progress.seconds / (60 * config.minutes)
        return progress.samples / (config.epochs * self.samples.epoch)

    def sample_numbers(self) -> Iterator[list[int]]:
        """This process's share of each coming batch."""
        size, accelerator = self.config.batch_size, self.accelerator
        first = self.progress.samples + accelerator.process_index * size
        for start in itertools.count(first, accelerator.num_processes * size):
            yield list(range(start, start + size))

    @_without_denormals()
    def run(
        self,
        report: Callable[[float, Progress], None] = lambda *_: None,
        *,
        deadline: float = math.inf,
    ) -> Progress:
        """Train to the end of the budget, or pause when `time.monotonic` passes the deadline.

        Only the main process reports and writes.
        """
        if self.spent >= 1:
            return self.progress
        main, paused = self.accelerator.is_main_process, False
        if main:
            validation = Validation(self.samples)
            log = SummaryWriter(self.folder / "logs", purge_step=self.progress.step + 1)
        dataset: Any = self.samples
        workers = 0 if self.accelerator.device.type == "cpu" else 4
        batches = iter(
            DataLoader(dataset, batch_sampler=self.sample_numbers(), num_workers=workers)
        )
        while self.spent < 1 and not paused:
            loss = self._step(batches)
            paused = self._anywhere(time.monotonic() > deadline)
            step = self.progress.step
            if not main:
                continue
            if step % LOG_EVERY == 0 or step == 1:
                log.add_scalar("train/loss", loss, step)
                log.add_scalar("train/learning_rate", self.optimizer.param_groups[0]["lr"], step)
            due = step % self.config.validate_every == 0 or self.spent >= 1
            if due:
                self._validate(validation, log)
            if due or paused:
                storage.save_checkpoint(
                    self.checkpoint, self.networks, self.optimizer, self.config, self.progress
                )
            report(min(self.spent, 1), self.progress)
        if main:
            log.close()
        self.accelerator.wait_for_everyone()
        return self.progress

    def _anywhere(self, fact: bool) -> bool:
        """Whether it holds in any process."""
        votes = torch.tensor(float(fact), device=self.accelerator.device)
        return self.accelerator.reduce(votes, "sum").item() > 0

    def _step(self, batches: Iterator[list[Tensor]]) -> float:
        config, accelerator, progress = self.config, self.accelerator, self.progress
        started = time.perf_counter()
        batch = [part.to(accelerator.device) for part in next(batches)]
        torch.manual_seed(hash((config.seed, progress.step, accelerator.process_index)))
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(config, self.spent)
        loss = self.model(self.spent, *batch)
        accelerator.backward(loss)
        if config.gradient_limit:
            accelerator.clip_grad_norm_(self.network.parameters(), config.gradient_limit)
        self.optimizer.step()
        self.optimizer.zero_grad()
        decay = min(config.average, progress.step / (progress.step + 9))
        with torch.no_grad():
            for mean, now in zip(self.average.parameters(), self.network.parameters(), strict=True):
                mean.lerp_(now, 1 - decay)
        # All processes must agree on the clock, or they would stop at different steps.
        local = torch.tensor([loss.item(), time.perf_counter() - started], device=loss.device)
        mean_loss, seconds = accelerator.reduce(local, "mean").tolist()
        if not math.isfinite(mean_loss):
            if progress.step == 0:  # no step has been taken
                raise UserError("The first loss is not finite. Check the config and --from.")
            raise UserError(f"Training diverged at step {progress.step}. Lower the learning rate.")
        self.progress = replace(
            progress,
            step=progress.step + 1,
            seconds=progress.seconds + seconds,
            samples=progress.samples + config.batch_size * accelerator.num_processes,
        )
        return mean_loss

    def _validate(self, validation: Validation, log: SummaryWriter) -> None:
        config, step = self.config, self.progress.step
        scores = validation.score(self.average, self.accelerator.device)
        log.add_scalar("validation/psnr", scores.psnr, step)
        for source, psnr in zip(config.sources, scores.by_source, strict=True):
            log.add_scalar(f"validation/{source.kind} {source.folder}", psnr, step)
        if config.smaller_sizes:
            for side, psnr in scores.by_size.items():
                log.add_scalar(f"validation/psnr at {side}", psnr, step)
        log.add_image("input, result, target", scores.pictures, step)
        log.flush()
        if self.progress.best_psnr is None or scores.psnr > self.progress.best_psnr:
            self.progress = replace(self.progress, best_psnr=scores.psnr)
            best = self.folder / "best.safetensors"
            storage.save_weights(best, self.average, config, self.progress)
