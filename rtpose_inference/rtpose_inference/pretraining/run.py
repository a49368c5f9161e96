"""A run of `rtpose pretrain`, from its recipe to its model."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from pydantic import Field

from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.errors import InputError
from rtpose_core.files.inputs import parse_json
from rtpose_core.progress import progress_bar
from rtpose_core.schema import Frozen, validated
from rtpose_driver.sources.source import Source
from rtpose_inference.models.card import CARD_KEY, model_path, read_metadata
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.models.general_file import load_general
from rtpose_inference.models.model_file import read_tensors, write_tensors
from rtpose_inference.pretraining.learner import Learner
from rtpose_inference.pretraining.recipe import Recipe
from rtpose_inference.pretraining.supply import Material, read_material, supplied
from rtpose_inference.training.run_folder import CHECKPOINT_KEY, RunFolder

CHECKPOINT_EVERY_S = 60.0
SHOWN_STEPS = 500
"""The progress bar shows the mean losses of this many steps."""


class Progress(Frozen):
    """What a checkpoint holds beside a model. It is otherwise a model file, and can be run as one."""

    version: Literal[3] = 3
    recipe: Recipe
    contents: str
    """A hash of the material."""
    done: int = Field(ge=0)


def pretrain(recipe: Recipe, data: Path, run: RunFolder, *, resume: bool, force: bool) -> None:
    """Everything that can be refused is refused before the folder is touched."""
    run.check_usable(resume=resume, force=force, inputs=[model_path(recipe.init) if recipe.init else None])
    material, sources = read_material(recipe, data)
    card = _card(recipe, sources)
    first_model = recipe.init
    progress = Progress(recipe=recipe, contents=_digest(material), done=0)
    if resume and run.checkpoint.exists():
        progress = _stored_progress(run, progress)
        first_model = str(run.checkpoint)
    elif resume and run.model.exists():
        raise InputError(f"{run.path} has a model and no checkpoint to continue from; pass --force to replace it")
    learner = Learner(recipe, progress.done, _checked_weights(first_model) if first_model else None)
    run.path.mkdir(parents=True, exist_ok=True)

    def write_checkpoint(done: int) -> None:
        metadata = {
            CARD_KEY: card.model_copy(update={"steps": done}).model_dump_json(),
            CHECKPOINT_KEY: progress.model_copy(update={"done": done}).model_dump_json(),
        }
        write_tensors(run.checkpoint, learner.weights, metadata)

    if progress.done < recipe.steps:
        for done in _checkpoints(material, learner, progress.done):
            write_checkpoint(done)
    halved = {name: weight.half() for name, weight in learner.weights.items()}
    write_tensors(run.model, halved, {CARD_KEY: card.model_dump_json()})


def _checkpoints(material: Material, learner: Learner, first_step: int) -> Iterator[int]:
    """Trains, and now and then yields the number of steps that are done."""
    steps = material.recipe.steps
    torch.set_num_threads(1)  # the other cores make examples
    reuse_large_buffers()
    due_s = time.monotonic() + CHECKPOINT_EVERY_S
    with closing(supplied(material, first_step)) as supply, progress_bar("Training", steps, "step", first_step) as bar:
        while not learner.is_ready:
            learner.add(next(supply))
        for step in range(first_step, steps):
            learner.add(next(supply))
            learner.train(step)
            bar.update()
            if time.monotonic() > due_s:
                due_s = time.monotonic() + CHECKPOINT_EVERY_S
                error_cm = 100 * np.mean(learner.errors_m[-SHOWN_STEPS:])
                finder_loss = np.mean(learner.finder_losses[-SHOWN_STEPS:] or [np.nan])
                bar.set_postfix_str(f"joints {error_cm:.1f} cm, finder {finder_loss:.3f}", refresh=False)
                yield step + 1
    yield steps


def _checked_weights(model: str) -> dict[str, torch.Tensor]:
    load_general(model)  # it refuses weights that do not fit
    return read_tensors(model_path(model))


def _card(recipe: Recipe, sources: list[Source]) -> GeneralCard:
    """A model that starts from an earlier one has seen that one's recordings too."""
    trained_on = {source.fingerprint for source in sources}
    seen_whole = {source.fingerprint for source in sources if not source.metadata.test_frames}
    if recipe.init:
        earlier, _ = load_general(recipe.init)
        if earlier.network != recipe.network:
            raise InputError(f"the recipe's network must be that of {recipe.init}: {earlier.network.model_dump()}")
        trained_on |= set(earlier.trained_on)
        seen_whole |= set(earlier.trained_on) - set(earlier.spared_test_frames)
    return GeneralCard(
        network=recipe.network,
        description=recipe.description,
        steps=recipe.steps,
        trained_on=tuple(sorted(trained_on)),
        spared_test_frames=tuple(sorted(trained_on - seen_whole)),
    )


def _digest(material: Material) -> str:
    digest = hashlib.sha256()
    for motion in material.motions:
        digest.update(motion.samples.tobytes())
    for clip in material.labelled + material.one_person:
        digest.update(np.concatenate(clip.clouds).tobytes())
    for clip in material.labelled:
        digest.update(clip.joints.tobytes())
    return digest.hexdigest()[:16]


def _stored_progress(run: RunFolder, asked: Progress) -> Progress:
    text = read_metadata(run.checkpoint, CHECKPOINT_KEY)
    stored = validated(Progress, parse_json(text, run.checkpoint), run.checkpoint)
    changed = [name for name, value in asked.recipe if value != getattr(stored.recipe, name)]
    if stored.contents != asked.contents:
        changed.append("data")
    if changed:
        raise InputError(f"{run.path} was begun with other {', '.join(changed)}; restore that, or pass --force")
    return stored
