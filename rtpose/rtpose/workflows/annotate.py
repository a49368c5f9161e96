"""`annotate` from start to end: get keypoints from files or a detector, make labels, and save them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import Inputs, check_file_output, check_file_place, check_output
from rtpose_core.labels.label_file import SUFFIX, label_path
from rtpose_core.people.skeleton import Labels, Status
from rtpose_core.progress import note
from rtpose_core.rig.radar import check_height_known
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.editing.interpolation import DOUBTFUL_SCORE
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.sources.kinds import SIMULATOR
from rtpose_driver.sources.opening import SourceSpec, opened
from rtpose_driver.sources.stored.download import is_sequence
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION


def open_recording(spec: SourceSpec) -> Recording:
    """Open a source for its LiDAR and cameras, and ignore its label file."""
    calibration = spec.calibration
    if not calibration and is_sequence(Path(spec.location)):
        calibration = NO_CALIBRATION  # labels do not depend on the radar's channels
    source = opened(spec.model_copy(update={"calibration": calibration, "with_label_file": False}))
    return Recording(source, spec.radar_options().rig)


def label_store(location: str, named: Path | None, recording: Recording) -> LabelStore:
    """The label file that the user named, or else the one beside the recording."""
    if named is None and location == SIMULATOR:
        raise InputError(f"{SIMULATOR} has no place for a label file; write a bag with `rtpose simulate` first")
    if named and named.suffix.lower() != ".jsonl":
        raise InputError(f"{named} must end in .jsonl; training reads the one named BAG{SUFFIX}")
    return LabelStore(named or label_path(Path(location)), recording.source)


def run_annotation(
    spec: SourceSpec,
    keypoint_files: Mapping[str, Path],
    detector_options: Mapping[str, str],
    out: Path | None,
    *,
    force: bool,
) -> None:
    """`keypoint_files` has a file for each camera that is to be used. If it is empty, the detector runs."""
    recording = open_recording(spec)
    check_height_known(recording.source.info.radar, recording.source.name)
    store = label_store(spec.location, out, recording)
    inputs = [*spec.model_copy(update={"with_label_file": False}).inputs(), *keypoint_files.values()]
    _check_replaceable(store, inputs, force=force)
    keypoints = {}
    for side, file in keypoint_files.items():
        lens, _ = recording.camera(side)
        keypoints[side] = read_keypoints(file, len(recording.frames), lens)

    # These are imported only now, so that bad input is refused without the second that torch takes to load.
    from rtpose_dataset.annotation.annotate import annotate
    from rtpose_dataset.annotation.tracking.checks import check_sensors

    check_sensors(recording, list(keypoint_files) or recording.sides)
    if not keypoints:
        from rtpose_dataset.annotation.detection.detector import Detector

        keypoints = Detector(**detector_options).keypoints(recording)
    labels = annotate(recording, keypoints)
    corrections = store.corrections()  # read only now, since review may have been open meanwhile
    labels.update(corrections)
    store.save(labels)
    _report(store.path, labels, len(corrections))


def _check_replaceable(store: LabelStore, inputs: Inputs, *, force: bool) -> None:
    if store.path.is_file() and not force:
        raise InputError(f"{store.path} exists; pass --force to annotate again, which keeps every corrected frame")
    check_file_place(store.path)
    check_output(store.path, force=force, inputs=inputs)
    store.corrections()  # refuses now what it would refuse after all the work
    if not store.is_from_annotate_or_review():
        check_file_output(store.path, force=force)


def _report(path: Path, labels: Mapping[int, Labels], corrected_frames: int) -> None:
    scores = np.array([person.score for frame in labels.values() for person in frame.people])
    doubtful_poses = np.count_nonzero(scores < DOUBTFUL_SCORE)
    partial_frames = sum(1 for frame in labels.values() if frame.status == Status.PARTIAL)
    summary = (
        f"Wrote {path}: {len(scores)} poses in {len(labels)} frames. "
        f"Doubtful poses: {doubtful_poses}. Partly labelled frames: {partial_frames}."
    )
    if corrected_frames:
        summary += f" Corrected frames kept: {corrected_frames}."
    note(summary)
    if partial_frames > len(labels) / 2:
        note("In most frames the sensors disagree on who is there. Check the keypoints and the rig in `rtpose review`.")
