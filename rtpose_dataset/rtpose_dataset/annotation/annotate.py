"""From a recording's LiDAR and 2D keypoints to a label for every frame.

1. The floor is fitted and the LiDAR's background is learnt. Peaks of the other points become boxes. Still things of a
   person's size stay as candidates, and the cameras tell those who stand or sit from furniture.
2. 2D people are paired across the cameras and with the boxes by geometry, and are tracked.
3. Each frame gets hypotheses from several headings, also with left and right swapped.
4. Each track is fitted at once, with constant bone lengths and smooth motion. Rival poses are kept for review.

A pose's score weighs unseen joints, rival poses, an unusual pose, a bad fit and a short track. A frame is partial if
a camera shows someone who got no label, if something of a person's size moves unlabelled, or if a tracked person is
hidden for a while.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.people.skeleton import Labels, Origin, Person, Status, is_plausible
from rtpose_core.progress import note, with_progress
from rtpose_core.rig.transforms import LIDAR
from rtpose_core.topics import SIDES
from rtpose_dataset.annotation.detection.keypoints import Keypoints
from rtpose_dataset.annotation.lifting.evidence import Evidence
from rtpose_dataset.annotation.lifting.lifter import Lifter
from rtpose_dataset.annotation.lifting.prior import Prior
from rtpose_dataset.annotation.recording import Recording
from rtpose_dataset.annotation.tracking.checks import check_feet, check_keypoints_fit
from rtpose_dataset.annotation.tracking.frame_shift import shift_against_lidar, shift_between_cameras
from rtpose_dataset.annotation.tracking.observations import Frames, Observation, observe
from rtpose_dataset.annotation.tracking.tracks import Track, evidence_for, linked_tracks, ray_error_rad, runs
from rtpose_dataset.lidar.background import BACKGROUND_SAMPLES
from rtpose_dataset.lidar.people import PeopleFinder

SAME_PERSON_M = 0.25
"""Two poses whose joints are this close on average are of one person."""
EXPLAINED_M = 0.4
"""Something that the sensors saw is explained by a label that has a joint this close to it."""
MIN_TRACK_FRAMES = 3


def annotate(recording: Recording, keypoints: Mapping[str, Keypoints], *, paper: bool = False) -> dict[int, Labels]:
    """Label each frame from the `keypoints` of each camera. A frame that no sensor saw stays unlabelled.

    `paper` selects the paper's recipe, which lifts each frame alone and uses only the LiDAR's box.
    """
    source = recording.source
    scans = [frame[LIDAR] for frame in recording.frames if LIDAR in frame]
    if scans:
        lidar_pose = recording.pose(scans[0])
        samples = [scans[index].points() for index in evenly_spaced(len(scans), BACKGROUND_SAMPLES)]
        finder = PeopleFinder(samples, lidar_pose)
    else:
        note(f"{source.name} has no LiDAR, so distances come from the two cameras alone, and are far less exact.")
        lidar_pose = np.eye(4)
        finder = None
    frames, without_keypoints = _checked_observations(recording, keypoints, finder)

    tracks = linked_tracks(frames, source.stamps_ns.tolist())
    people = _lift(tracks, len(frames), source.info.radar.frame_period_s, lidar_pose[:3, 3].copy(), paper=paper)
    check_feet([person for present in people for person in present], source.name)

    partial_frames = set().union(*(_frames_without_label(track, people) for track in tracks))
    to_radar = np.linalg.inv(source.info.radar.mount.matrix)
    labels = {}
    for number, present in enumerate(people):
        has_image = any(side in recording.frames[number] for side in keypoints)
        if present or (has_image and number not in without_keypoints):
            status = Status.PARTIAL if number in partial_frames else Status.COMPLETE
            labels[number] = Labels(tuple(person.moved(to_radar) for person in present), status, Origin.AUTOMATIC)
    return labels


def _checked_observations(
    recording: Recording, keypoints: Mapping[str, Keypoints], finder: PeopleFinder | None
) -> tuple[Frames, set[int]]:
    """The observations of each frame, after keypoints that are one frame off have been moved.

    Also returns the frames at the ends that lose their keypoints by that move. Those are not empty rooms.
    """
    source = recording.source
    period_s = source.info.radar.frame_period_s
    frames = observe(recording, keypoints, finder)
    check_keypoints_fit(frames, source.name, has_lidar=finder is not None)
    if finder is None:
        _check_cameras_agree(frames, period_s, source.name)
        return frames, set()

    corrected = dict(keypoints)
    without_keypoints = set()
    for side, own in keypoints.items():
        shift = shift_against_lidar(frames, SIDES.index(side), period_s)
        if shift:
            note(
                f"The {side} camera's keypoints fit the LiDAR of {source.name} best one frame "
                f"{'earlier' if shift > 0 else 'later'}, and are used there. Check that image_id is the radar frame, "
                "counted from 0. If it is, a sensor's clock is off: see `rtpose calibrate clock`."
            )
            corrected[side] = {number - shift: people for number, people in own.items()}
            without_keypoints.add(len(source) - 1 if shift > 0 else 0)
    if without_keypoints:
        frames = observe(recording, corrected, finder)
    return frames, without_keypoints


def _check_cameras_agree(frames: Frames, period_s: float, name: str) -> None:
    shift = shift_between_cameras(frames, period_s)
    if shift:
        raise InputError(
            f"the right camera's keypoints fit the left one's best one frame {'earlier' if shift > 0 else 'later'}, "
            f"and {name} has no LiDAR to tell which is off. In both files, image_id must be the radar frame, "
            "counted from 0. If it is, measure the cameras' offsets with `rtpose calibrate clock`"
        )


def _lift(
    tracks: Sequence[Track], frame_count: int, period_s: float, lidar_position: Float64[np.ndarray, "3"], *, paper: bool
) -> list[list[Person]]:
    """The people of each frame, in the base frame."""
    prior = Prior()
    error_rad = ray_error_rad(tracks)
    liftable = [track for track in tracks if runs(track)]
    jobs = [(person_id, track, run) for person_id, track in enumerate(liftable) for run in runs(track)]

    people: list[list[Person]] = [[] for _ in range(frame_count)]
    for person_id, track, run in with_progress(jobs, "Lifting", unit="run"):
        evidence = evidence_for(track, run, period_s, error_rad, lidar_position)
        if paper:
            evidence = _with_only_boxes(evidence, track, run)
        lifted = Lifter(prior, evidence, period_s, paper=paper).lift()
        for row, number in enumerate(run):
            if is_plausible(lifted.poses[row]):
                alternatives = tuple(filter(is_plausible, lifted.alternatives[row]))
                people[number].append(Person(person_id, float(lifted.scores[row]), lifted.poses[row], alternatives))
    return [_without_duplicates(present) for present in people]


def _with_only_boxes(evidence: Evidence, track: Track, run: range) -> Evidence:
    """The paper uses none of the LiDAR's points, and puts the pelvis in the middle of its box."""
    places = evidence.places.copy()
    for row, number in enumerate(run):
        box = track[number].instance.box if number in track else None
        if box is not None:
            places[row] = box.corners.mean(axis=0)
    return evidence._replace(point_counts=np.zeros_like(evidence.point_counts), places=places)


def _without_duplicates(people: Sequence[Person]) -> list[Person]:
    """One person may have two tracks, as when the cameras were not paired. Only the better label is kept."""

    def has_better_twin(person: Person) -> bool:
        better = (other for other in people if (other.score, other.id) > (person.score, person.id))
        return any(np.linalg.norm(other.joints - person.joints, axis=1).mean() < SAME_PERSON_M for other in better)

    return [person for person in people if not has_better_twin(person)]


def _frames_without_label(track: Track, people: Sequence[Sequence[Person]]) -> set[int]:
    """The frames in which this track is a person, and no label explains it."""
    lifted = {number for run in runs(track) for number in run}
    frames = set()
    for number, observation in track.items():
        instance = observation.instance
        is_lasting_mover = instance.is_moving and _lasts(track, number)
        is_person = bool(instance.detections or lifted or is_lasting_mover)
        is_labelled = number in lifted and bool(people[number])
        if is_person and not is_labelled and not _is_explained(observation, people[number]):
            frames.add(number)

    frames_in_cameras = sum(1 for observation in track.values() if observation.instance.detections)
    if lifted or frames_in_cameras >= MIN_TRACK_FRAMES:
        # In a gap of the track, the person was hidden from every sensor, and had not left.
        frames |= set(range(min(track), max(track))) - lifted - track.keys()
    return frames


def _lasts(track: Track, number: int) -> bool:
    """Whether the frame is one of several in a row that the track has."""
    starts = range(number - MIN_TRACK_FRAMES + 1, number + 1)
    return any(track.keys() >= set(range(start, start + MIN_TRACK_FRAMES)) for start in starts)


def _is_explained(observation: Observation, people: Sequence[Person]) -> bool:
    place = observation.instance.place
    return any(np.linalg.norm(person.joints[:, :2] - place, axis=1).min() <= EXPLAINED_M for person in people)
