"""From a clip to what the networks should read and answer. A row is one candidate at one step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Float64, Int64

from rtpose_core.people.skeleton import Joint
from rtpose_inference.networks.general import images
from rtpose_inference.networks.general.following import NO_PARENT, PARENT, USUAL_MASS
from rtpose_inference.networks.general.network import FinderInput, PoserInput
from rtpose_inference.networks.general.observer import CandidateAxes, Observation, Observer
from rtpose_inference.pretraining.clips import Clip

LANDMARKS = [Joint.PELVIS, Joint.THORAX, Joint.LEFT_KNEE, Joint.RIGHT_KNEE]
"""A candidate's distance from a person is that from the nearest of these, seen from above."""
NEAR_M, NEAR_PER_M = 0.55, 0.02
TWIN_M = 0.25
"""A second candidate this close to a person is neither right nor wrong."""
SHORTEST_LINE = 4
LEAD_IN = 4
"""A line keeps so many rows from before it reached its person."""


class FinderExample(NamedTuple):
    """All rows of a clip."""

    source: FinderInput
    parents: Int64[np.ndarray, " row"]
    is_person: Bool[np.ndarray, " row"]
    counts: Bool[np.ndarray, " row"]
    """Whether the row has a right answer."""


class PoserTruth(NamedTuple):
    """In each candidate's own axes."""

    joints: Float32[np.ndarray, "row 15 3"]
    velocities_mps: Float32[np.ndarray, "row 3"]
    counts: Bool[np.ndarray, " row"]
    is_real: Bool[np.ndarray, " row"]


class PoserExample(NamedTuple):
    """A line of rows that follows a person. Each row is the parent of the next."""

    source: PoserInput
    truth: PoserTruth


class _Rows(NamedTuple):
    observed: Observation
    """All steps joined, with the rivals as rows of the whole."""
    parents: Int64[np.ndarray, " row"]
    steps: Int64[np.ndarray, " row"]
    frames: Int64[np.ndarray, " row"]


def examples_of(clip: Clip) -> tuple[FinderExample, list[PoserExample]]:
    rows = _observed_rows(clip)
    observed = rows.observed
    people, is_person, is_twin, is_unseen = _matched(rows, clip)
    sided = np.ascontiguousarray(observed.sided[:, :, : images.VOLUME])
    source = FinderInput.of(observed._replace(sided=sided))
    finder_example = FinderExample(source, rows.parents, is_person, ~(is_twin | is_unseen))
    if not (clip.has_poses and is_person.any()):
        return finder_example, []

    has_pose = is_person | is_twin
    near_bounds = [0, *np.cumsum(observed.near_counts).tolist()]
    poser_examples = []
    for line in _lines(rows.parents, is_person):
        axes = CandidateAxes(observed.candidates[line])
        who = (rows.frames[line], people[line])
        line_near = np.concatenate([observed.near[near_bounds[row] : near_bounds[row + 1]] for row in line])
        line_source = PoserInput(
            observed.facts[line], observed.sided[line], observed.plain[line], line_near, observed.near_counts[line]
        )
        truth = PoserTruth(
            joints=axes.joints_in(clip.joints[who]).astype(np.float32),
            velocities_mps=axes.velocities_in(clip.velocities_mps[who]).astype(np.float32),
            counts=has_pose[line],
            is_real=np.full(len(line), clip.is_real),
        )
        poser_examples.append(PoserExample(line_source, truth))
    return finder_example, poser_examples


def _observed_rows(clip: Clip) -> _Rows:
    observer = Observer(clip.radar_height_m, clip.radar_tilt_rad)
    observations = []
    frame_of_step = []
    for frame, (time_s, cloud) in enumerate(zip(clip.time_s.tolist(), clip.clouds, strict=True)):
        for observation in observer.observations(time_s, cloud):
            observations.append(observation)
            frame_of_step.append(frame)

    counts = np.array([len(observation.candidates) for observation in observations])
    first_rows = np.cumsum(counts) - counts
    steps = np.repeat(np.arange(len(counts)), counts)
    joined = Observation(*(np.concatenate(field) for field in zip(*observations, strict=True)))
    joined = joined._replace(rivals=joined.rivals + first_rows[steps, None])
    parents = joined.candidates[:, PARENT].astype(int)
    parents = np.where(parents == NO_PARENT, NO_PARENT, parents + first_rows[steps - 1])
    return _Rows(joined, parents, steps, np.array(frame_of_step)[steps])


def _matched(rows: _Rows, clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each row: the nearest person, and whether it is that person, their twin, or someone just out of view."""
    candidates = rows.observed.candidates
    is_best = np.zeros(len(candidates), bool)
    if clip.joints.shape[1] == 0 or len(candidates) == 0:
        return np.zeros(len(candidates), int), is_best, is_best, is_best
    landmarks_m = clip.joints[:, :, LANDMARKS, :2][rows.frames]
    all_distances_m = _lengths(landmarks_m - candidates[:, None, None, :2]).min(axis=2)
    people = all_distances_m.argmin(axis=1)
    distances_m = all_distances_m.min(axis=1)
    is_near = distances_m < NEAR_M + NEAR_PER_M * _lengths(candidates[:, :2])

    # Of the candidates near one person in one step, the nearest and heaviest is that person.
    costs = distances_m - 0.2 * np.log(candidates[:, USUAL_MASS])
    near_rows = np.flatnonzero(is_near)
    near_rows = near_rows[np.argsort(costs[near_rows])]
    _, firsts = np.unique(rows.steps[near_rows] * clip.joints.shape[1] + people[near_rows], return_index=True)
    is_best[near_rows[firsts]] = True
    in_view = clip.in_view[rows.frames, people]
    return people, is_best & in_view, (distances_m < TWIN_M) & ~is_best & in_view, is_near & ~in_view


def _lengths(vectors: Float64[np.ndarray, "*vector 2"]) -> Float64[np.ndarray, "*vector"]:
    return np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)


def _lines(parents: Int64[np.ndarray, " row"], is_person: Bool[np.ndarray, " row"]) -> Iterator[list[int]]:
    """Lines of ancestors, oldest first, which between them hold nearly every row that is a person."""
    parent_of = parents.tolist()
    wanted = set(np.flatnonzero(is_person).tolist())
    while wanted:
        line = []
        row = max(wanted)
        rows_since_wanted = 0
        while row != NO_PARENT and rows_since_wanted < LEAD_IN:
            rows_since_wanted = 0 if row in wanted else rows_since_wanted + 1
            line.append(row)
            row = parent_of[row]
        if len(wanted.intersection(line)) >= SHORTEST_LINE:
            yield line[::-1]
        wanted.difference_update(line)
