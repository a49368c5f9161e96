"""What a user chooses about a simulated scene. The seed decides the rest."""

import math
from enum import StrEnum
from pathlib import Path

from pydantic import Field, ValidationInfo, field_validator

from rtpose_core.schema import Frozen

MAX_PEOPLE = 4
MAX_THINGS = 8
DISTANCE_LIMITS_M = (0.7, 10.0)
STATURE_LIMITS_M = (1.0, 2.0)
MAX_SPEED_MPS = 1.5
MAX_TURNING_RADPS = 1.0
TRAINING_PEOPLE = (1, 2, 3, 4, 2, 3, 0, 1, 2, 3, 4)
"""How many people the training scenes of consecutive seeds have."""


class Action(StrEnum):
    """The built-in motions."""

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


class ThingKind(StrEnum):
    """What can move in a scene without being a person."""

    FAN = "fan"
    DESK_FAN = "desk-fan"
    CEILING_FAN = "ceiling-fan"
    CURTAIN = "curtain"
    DOOR = "door"
    CAT = "cat"
    DOG = "dog"
    VACUUM = "vacuum"


class SceneOptions(Frozen):
    """A range may be given as a pair, as one number, or as text such as "2-5"."""

    seconds: float = Field(default=10.0, gt=0, le=86_400)
    people: int = Field(default=1, ge=0, le=MAX_PEOPLE)
    actions: tuple[Action, ...] = ()
    """Each person draws from these and from `motions`. With neither, the first walks and the rest do any
    of the paper's actions."""
    motions: tuple[Path, ...] = ()
    things: tuple[ThingKind, ...] = Field(default=(), max_length=MAX_THINGS)
    """The scene has one thing for each entry."""
    distance_m: tuple[float, float] | None = None
    """Each pelvis stays in this range from the radar, along the floor. If its ends are equal, the middle of each
    person's path is at that distance. In a scene with nobody, it places the things."""
    stature_m: tuple[float, float] | None = None
    """Each person's height is drawn from this range. Without it they are adults."""
    drive: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """The rig drives to and fro: forward and to the left in m/s, and turning left in rad/s. As text, "0.5,0,0.2"."""
    seed: int = Field(default=0, ge=0)
    wide: bool = False
    """For training: people also stand where only the radar sees them, improvise, and vary in pace and build.
    Some scenes have see-through bodies, and some a faint signal."""

    @field_validator("distance_m", "stature_m", mode="before")
    @classmethod
    def _as_pair(cls, value: object) -> object:
        if isinstance(value, int | float):
            return value, value
        if not isinstance(value, str):
            return value
        least, dash, most = value.partition("-")
        try:
            return float(least), float(most if dash else least)
        except ValueError:
            raise ValueError(f"{value!r} is neither a number of metres, such as 1.5, nor a range: 1.2-1.8") from None

    @field_validator("distance_m", "stature_m")
    @classmethod
    def _within_limits(cls, value: tuple[float, float] | None, info: ValidationInfo) -> tuple[float, float] | None:
        least_m, most_m = DISTANCE_LIMITS_M if info.field_name == "distance_m" else STATURE_LIMITS_M
        if value is not None and not least_m <= value[0] <= value[1] <= most_m:
            raise ValueError(f"give metres from {least_m:g} to {most_m:g}, with the smaller end of a range first")
        return value

    @field_validator("drive", mode="before")
    @classmethod
    def _as_three_numbers(cls, value: object) -> object:
        parts = value.split(",") if isinstance(value, str) else value
        try:
            forward, left, turning = map(float, parts)  # type: ignore[call-overload]
        except (TypeError, ValueError):
            raise ValueError("give FORWARD,LEFT,TURN in m/s and rad/s, such as 0.5,0,0.2") from None
        if not (math.hypot(forward, left) <= MAX_SPEED_MPS and abs(turning) <= MAX_TURNING_RADPS):
            raise ValueError(
                f"the rig drives at up to {MAX_SPEED_MPS:g} m/s, and turns at up to {MAX_TURNING_RADPS:g} rad/s"
            )
        return forward, left, turning

    def training_scenes(self, count: int) -> list["SceneOptions"]:
        """Scenes of consecutive seeds from this one. Unless `people` was given, each has up to four people."""
        scenes = []
        for seed in range(self.seed, self.seed + count):
            changes = {"seed": seed, "actions": self.actions or PAPER_ACTIONS, "wide": True}
            if "people" not in self.model_fields_set:
                changes["people"] = TRAINING_PEOPLE[seed % len(TRAINING_PEOPLE)]
            scenes.append(self.model_copy(update=changes))
        return scenes
