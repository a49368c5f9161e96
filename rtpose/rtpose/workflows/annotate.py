"""`annotate` from start to end: keypoints from files or a detector, labels from them, and the file that keeps edits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.files.label_file import SUFFIX, label_path
from rtpose_core.files.outputs import check_file_output, check_file_place, check_output
from rtpose_core.people.skeleton import Status
from rtpose_core.progress import note
from rtpose_core.rig.radar import check_height_known
from rtpose_dataset.annotation.editing.interpolation import DOUBTFUL_SCORE
from rtpose_dataset.annotation.detection.keypoint_file import read_keypoints
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.sources.download import is_sequence
from rtpose_driver.sources.opening import SIMULATOR, SourceSpec, opened
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION


def open_recording(spec: SourceSpec) -> Recording:
    """Labels do not depend on the radar's channels, so the download needs no calibration for them."""
    is_download = is_sequence(Path(spec.location))
    calibration = spec.calibration or (NO_CALIBRATION if is_download else None)
    source = opened(spec.model_copy(update={"calibration": calibration, "with_label_file": False}))
    return Recording(source, spec.radar_options().rig)


def label_store(location: str, named: Path | None, recording: Recording) -> LabelStore:
    if named is None and location == SIMULATOR:
        raise InputError(f"{SIMULATOR} has no place for a label file; write a bag with `rtpose simulate` first")
    if named and named.suffix.lower() != ".jsonl":
        raise InputError(f"{named} must end in .jsonl; training reads the one named BAG{SUFFIX}")
    return LabelStore(named or label_path(Path(location)), recording.source)


def run_annotation(
    spec: SourceSpec,
    files: Mapping[str, Path],
    models: Mapping[str, str],
    out: Path | None,
    *,
    force: bool,
) -> None:
    recording = open_recording(spec)
    check_height_known(recording.source.info.radar, recording.source.name)
    store = label_store(spec.location, out, recording)
    if store.path.is_file() and not force:
        raise InputError(f"{store.path} exists; pass --force to annotate again, which keeps every corrected frame")
    inputs = [*spec.model_copy(update={"with_label_file": False}).inputs(), *files.values()]
    check_file_place(store.path)
    check_output(store.path, force=force, inputs=inputs)
    store.corrections()  # refuses now what it would refuse after all the work
    if not store.is_from_annotate_or_review():
        check_file_output(store.path, force=force)
    keypoints = {
        side: read_keypoints(file, len(recording.frames), recording.camera(side)[0]) for side, file in files.items()
    }
    from rtpose_dataset.annotation.annotate import annotate  # torch takes a second to import
    from rtpose_dataset.annotation.tracking.checks import check_sensors

    check_sensors(recording, list(files) or recording.sides)
    if not keypoints:
        from rtpose_dataset.annotation.detection.detector import Detector

        keypoints = Detector(**models).keypoints(recording)
    labels = annotate(recording, keypoints)
    kept = store.corrections()  # read again, since review may have been open meanwhile
    store.save(labels := labels | kept)
    scores = np.array([person.score for one in labels.values() for person in one.people])
    partly = sum(one.status == Status.PARTIAL for one in labels.values())
    note(
        f"Wrote {store.path}: {len(scores)} poses in {len(labels)} frames. Doubtful poses: "
        f"{(scores < DOUBTFUL_SCORE).sum()}. Partly labelled frames: {partly}."
        + (f" Corrected frames kept: {len(kept)}." if kept else "")
    )
    if partly > len(labels) / 2:
        note("In most frames the sensors disagree on who is there. Check the keypoints and the rig in `rtpose review`.")
