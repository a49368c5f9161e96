"""Whether a recording can be annotated, and whether its keypoints belong to it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import spread
from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.transforms import LIDAR
from rtpose_dataset.annotation.tracking.association import Guess, by_size
from rtpose_dataset.annotation.recording import Recording
from rtpose_dataset.annotation.tracking.tracks import Step
from rtpose_dataset.lidar.people import APART_M, LEAST_VOXELS

LEAST_FITTING_SHARE, LEAST_PAIRED_SHARE, LEAST_SAMPLES = 0.5, 0.25, 10
LAGS, LAG_SAMPLES = range(-20, 21), 150
LAG_GAIN_M, MOST_MISS_M = 0.1, 0.5
"""Another frame must fit this much better, and at least twice as well."""
ANKLE_HEIGHTS_M = (-0.3, 0.45)
CAUSES = "They are for other frames, another image size or the other camera, or the rig is not calibrated"

Frames = Sequence[Sequence[Step]]


def check_sensors(recording: Recording, sides: Sequence[str]) -> None:
    name = recording.source.name
    if not sides:
        raise InputError(f"{name} has no camera, and a LiDAR alone gives no poses")
    for side in sides:
        recording.camera(side)[0].check_size(*recording.image_size(side), f"the {side} camera in {name}")
    if len(sides) < 2 and not any(LIDAR in frame for frame in recording.frames):
        raise InputError(f"{name} has no LiDAR, and one camera cannot measure distance; use both cameras")


def check_fit(frames: Frames, name: str, *, has_lidar: bool) -> None:
    for side in range(len(SIDES)):
        _check_lag(frames, side, name)
    _check_pairs(frames, name)
    if has_lidar:
        _check_bodies(frames, name)


def _check_lag(frames: Frames, side: int, name: str) -> None:
    """Whatever moves in the LiDAR should be in the direction in which the camera shows someone in the same frame."""
    boxes = ((number, step.instance.box) for number, steps in enumerate(frames) for step in steps)
    movers = [(number, box.place) for number, box in boxes if box and box.moving]
    if len(movers) < LEAST_SAMPLES:
        return

    @cache
    def guesses(number: int) -> list[Guess]:
        steps = frames[number] if 0 <= number < len(frames) else ()
        return [by_size(figure) for step in steps for figure in step.instance.figures if figure.side == side]

    def miss_m(number: int, place: np.ndarray, lag: int) -> float:
        """Frames that show different numbers of people cannot be compared."""
        seen = guesses(number + lag) if len(guesses(number + lag)) == len(guesses(number)) else ()
        return min((min(abs(guess.across_m(place)), MOST_MISS_M) for guess in seen), default=np.nan)

    misses_m = np.array([[miss_m(*movers[i], lag) for i in spread(len(movers), LAG_SAMPLES)] for lag in LAGS])
    gains_m = misses_m[LAGS.index(0)] - misses_m
    best = np.nansum(gains_m, axis=1).argmax()
    # One frame either way is too fine for this test; `frame_shift` finds it.
    if abs(lag := LAGS[best]) <= 1 or np.isfinite(gains_m[best]).sum() < LEAST_SAMPLES:
        return
    if np.nanmean(gains_m[best]) > max(LAG_GAIN_M, np.nanmean(misses_m[best])):
        raise InputError(
            f"the {SIDES[side]} camera's keypoints fit the LiDAR of {name} best about {abs(lag)} frames "
            f"{'earlier' if lag > 0 else 'later'}, and their image_id must be the radar frame. {CAUSES}"
        )


def _check_pairs(frames: Frames, name: str) -> None:
    views = ([step.instance.figures for step in steps] for steps in frames)
    shared = [seen for seen in views if len({figure.side for figures in seen for figure in figures}) == len(SIDES)]
    paired = sum(any(len(figures) == len(SIDES) for figures in seen) for seen in shared)
    if len(shared) >= LEAST_SAMPLES and paired < LEAST_PAIRED_SHARE * len(shared):
        raise InputError(
            f"the left and right keypoints meet each other in only {paired} of the {len(shared)} frames of {name} "
            f"that have both. {CAUSES}"
        )


def _check_bodies(frames: Frames, name: str) -> None:
    def has_body(step: Step) -> bool:
        """Someone against a wall has no box, but has points where both cameras put them."""
        near = np.linalg.norm(step.points[:, :2] - step.instance.place, axis=1) < APART_M
        return step.instance.anchored and bool(step.instance.box or near.sum() >= LEAST_VOXELS)

    sighted = [[step for step in steps if step.instance.figures] for steps in frames]
    fitting = [any(map(has_body, steps)) for steps in sighted if steps]
    if fitting and np.mean(fitting) < LEAST_FITTING_SHARE:
        raise InputError(
            f"the keypoints meet a body in the LiDAR in only {sum(fitting)} of the {len(fitting)} frames of {name} "
            f"that have any. {CAUSES}"
        )


def check_feet(people: Sequence[Person], name: str) -> None:
    heights_m = [person.joints[[Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE], 2].min() for person in people]
    if heights_m and not ANKLE_HEIGHTS_M[0] < (height_m := np.median(heights_m)) < ANKLE_HEIGHTS_M[1]:
        raise InputError(
            f"the keypoints put people's feet {height_m:+.1f} m from the floor of {name}. They are for another image "
            "size, or the rig's heights or the cameras' calibration are wrong"
        )
