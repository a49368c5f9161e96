"""What a user chooses about a simulated scene. The seed decides the rest."""

from enum import StrEnum
from pathlib import Path

from pydantic import Field

from rtpose_core.schema import Frozen

MAX_PEOPLE = 4
CROWDS = (1, 2, 3, 4, 2, 3, 0, 1, 2, 3, 4)


class Action(StrEnum):
    WALK = "walk"
    WALK_WAVE = "walk-wave"
    WALK_SIT = "walk-sit"
    WAVE = "wave"
    LIFT_LEG = "lift-leg"
    RANDOM_POSE = "random-pose"
    EXERCISE = "exercise"
    STILL = "still"
    SIT = "sit"
    SIT_STILL = "sit-still"
    STAND_STILL = "stand-still"
    BEND = "bend"
    FALL = "fall"
    LIE = "lie"
    WALK_STOP = "walk-stop"
    WORKOUT = "workout"
    PACE = "pace"


PAPER_ACTIONS = (Action.WALK, Action.WALK_WAVE, Action.WALK_SIT, Action.WAVE, Action.LIFT_LEG, Action.RANDOM_POSE)
BASIC_ACTIONS = (*PAPER_ACTIONS, Action.EXERCISE, Action.STILL)
"""The demo model and the annotator's pose prior were trained on these."""


class SceneOptions(Frozen):
    seconds: float = Field(default=10.0, gt=0, le=86_400)
    people: int = Field(default=1, ge=0, le=MAX_PEOPLE)
    actions: tuple[Action, ...] = ()
    """Each person draws from these and from `motions`. With neither, the first walks and the rest do any
    of the paper's actions."""
    motions: tuple[Path, ...] = ()
    seed: int = Field(default=0, ge=0)
    wide: bool = False
    """For training: people also stand where only the radar sees them, improvise, and vary in pace and build.
    Some scenes have see-through bodies, and some a faint signal."""

    def training_scenes(self, count: int) -> list["SceneOptions"]:
        """Scenes of consecutive seeds from this one. Unless `people` was given, they have nobody to four."""
        actions, crowds = self.actions or PAPER_ACTIONS, (self.people,) if "people" in self.model_fields_set else CROWDS
        return [
            self.model_copy(
                update={"seed": seed, "people": crowds[seed % len(crowds)], "actions": actions, "wide": True}
            )
            for seed in range(self.seed, self.seed + count)
        ]
