"""What the dialog trainers share: model files, and a training loop with progress, checkpoints and resume."""

import json
import sys
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from betimes.plugins.errors import InputError

FORMAT = 1
CHECKPOINT_SECONDS = 30


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def save_tensors(path: Path, kind: str, about: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    """Write a NumPy archive with a JSON header. A crash leaves the old file whole."""
    header = json.dumps({"format": FORMAT, "kind": kind, "about": about}).encode()
    arrays: dict[str, Any] = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    draft = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            np.savez(file, __header__=np.frombuffer(header, np.uint8), **arrays)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def load_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The `about` and the tensors that `save_tensors` wrote."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            tensors = {name: torch.from_numpy(array) for name, array in archive.items()}
        header = json.loads(tensors.pop("__header__").numpy().tobytes())
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as a {kind}: {error}") from error
    if (header["kind"], header["format"]) != (kind, FORMAT):
        raise InputError(
            f"{path} holds a {header['kind']} in format {header['format']}, not a {kind} in format {FORMAT}."
        )
    return header["about"], tensors


def _resume(path: Path, run: Mapping[str, Any], module: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    about, tensors = load_tensors(path, "checkpoint")
    if changed := [
        key for key, value in json.loads(json.dumps(run)).items() if about["run"].get(key) != value
    ]:
        raise InputError(
            f"{path} is from an unfinished run that differs in {', '.join(changed)}. "
            "Repeat that run's command to resume it, or delete the file to start again."
        )
    module.load_state_dict({name: tensors.pop(f"module/{name}") for name in module.state_dict()})
    state: dict[int, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        index, key = name.split("/")
        state.setdefault(int(index), {})[key] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
    return int(about["done"])


def _snapshot(module: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Tensor]:
    tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}/{key}": tensor for key, tensor in state.items()}
    return tensors


def train(
    step: Callable[[int], Mapping[str, float]],
    steps: int,
    *,
    label: str,
    module: nn.Module,
    optimizer: torch.optim.Optimizer,
    checkpoint: Path,
    settings: Mapping[str, Any],
    seed: int,
) -> None:
    """Call `step(0)` to `step(steps - 1)`, showing the figures that it returns, and resume from `checkpoint`.

    Torch is seeded anew for each step. So if a step depends only on its number, the module and the
    optimizer, an interrupted run ends exactly as an unbroken one. The caller saves the finished model, then
    deletes the checkpoint.
    """
    run = {**settings, "seed": seed, "steps": steps}
    done = _resume(checkpoint, run, module, optimizer) if checkpoint.exists() else 0
    console = Console(file=sys.stderr, markup=False, highlight=False, soft_wrap=True)
    if done:
        console.print(f"{label}: resuming at step {done} of {steps}")
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[figures]}"))
    smoothed: dict[str, float] = {}
    saved = time.monotonic()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar, torch.random.fork_rng():
        task = bar.add_task(label, total=steps, completed=done, figures="")
        for number in range(done, steps):
            torch.manual_seed(int(np.random.SeedSequence([seed, number]).generate_state(1)[0]))
            for name, value in step(number).items():
                smoothed[name] = 0.95 * smoothed.get(name, value) + 0.05 * value
            figures = "  ".join(f"{name} {value:.3f}" for name, value in smoothed.items())
            bar.update(task, advance=1, figures=figures)
            if number + 1 == steps or time.monotonic() - saved > CHECKPOINT_SECONDS:
                about = {"run": run, "done": number + 1}
                save_tensors(checkpoint, "checkpoint", about, _snapshot(module, optimizer))
                saved = time.monotonic()
                if not console.is_terminal:
                    console.print(f"{label}: step {number + 1} of {steps}  {figures}")
