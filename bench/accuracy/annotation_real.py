"""The detector and the lifting on real pictures. PERSON_MODEL and POSE_MODEL in the environment choose the models."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from jaxtyping import Float64

from bench.workspace import DATA
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Reading
from rtpose_core.messages.sensors import image_reading, lens_reading
from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import Joint, bone_lengths
from rtpose_core.rig.rig import PAPER_RIG, Camera, Cameras, load_rig
from rtpose_core.rig.transforms import OPTICAL_AXES, Mount, transformed
from rtpose_dataset.annotation.annotate import annotate
from rtpose_dataset.annotation.detector import Detector
from rtpose_dataset.annotation.keypoints import Keypoints, our_joints
from rtpose_dataset.annotation.recording import Recording
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.simulation import Simulation
from support.measuring import row

PEOPLE = DATA / "people"
VIDEO_HZ, EVERY = 60, 3
SUBPIXELS = 64
FOUND_SHARE = 0.2
LIMBS = [1, 2, 4, 5, 9, 10, 12, 13]
"""Of the bones: thighs, shins, upper arms and forearms."""


def real_pictures() -> None:
    if not PEOPLE.is_dir():
        print(f"Real pictures are skipped: they are not in {PEOPLE}.")
        return
    try:
        detector = Detector(**{key.lower(): os.environ[key] for key in {"PERSON_MODEL", "POSE_MODEL"} & {*os.environ}})
    except InputError as error:
        print(f"Real pictures are skipped: {error}")
        return
    against_coco(detector)
    recording = Recording(Filmed())
    keypoints = detector.keypoints(recording)
    labels, mount = annotate(recording, keypoints), recording.source.info.radar.mount.matrix
    for id_ in sorted({person.id for one in labels.values() for person in one.people}):
        poses = {n: transformed(mount, p.joints) for n, one in labels.items() for p in one.people if p.id == id_}
        range_m = np.mean([np.linalg.norm(pose[Joint.PELVIS, :2]) for pose in poses.values()])
        row(f"two real views, someone {range_m:.0f} m away", f"labelled in {len(poses)} of {len(labels)} frames")
        two_views(recording, keypoints, poses)


def against_coco(detector: Detector) -> None:
    labelled = [
        one for one in json.loads((PEOPLE / "test_coco.json").read_text())["annotations"] if one["num_keypoints"]
    ]
    for photo in sorted(PEOPLE.glob("*.jpg")):
        found = detector(np.ascontiguousarray(np.asarray(cv2.imread(str(photo)))[..., ::-1]))
        for person in (one for one in labelled if one["image_id"] == int(photo.stem)):
            truth, size_px = np.reshape(person["keypoints"], (-1, 3)), max(person["bbox"][2:])
            errors_px = (np.linalg.norm(one[:, :2] - truth[:, :2], axis=1)[truth[:, 2] > 0].mean() for one in found)
            share = min(errors_px, default=np.inf) / size_px
            figure = f"{share * size_px:.1f} px, {share:.1%} of that" if share < FOUND_SHARE else "missed"
            row(f"COCO {int(photo.stem)}, a person of {size_px:.0f} px", figure)


class Filmed(Simulation):
    """Two real videos as the cameras of a rig with no LiDAR. Only its radar is simulated."""

    def __init__(self) -> None:
        self._pictures = {side: _pictures(PEOPLE / f"cam0{n}.mp4") for n, side in enumerate(SIDES, start=1)}
        height, width, _ = self._pictures[SIDES[0]][0].shape
        self._lenses, paper = _qualisys_cameras(width, height), load_rig(PAPER_RIG)
        chirp = paper.radar.chirp.model_copy(update={"frame_period_s": EVERY / VIDEO_HZ})
        radar = paper.radar.model_copy(update={"chirp": chirp})
        rig = paper.model_copy(update={"radar": radar, "lidar": None, "cameras": Cameras(**self._lenses)})
        super().__init__(rig, SceneOptions(seconds=len(self._pictures[SIDES[0]]) * chirp.frame_period_s, people=0))

    def readings(self, number: int) -> tuple[Reading, ...]:
        stamp_ns = int(self.stamps_ns[number])
        images = [image_reading(side, stamp_ns, self._pictures[side][number].copy) for side in SIDES]
        return (*images, *(lens_reading(side, stamp_ns, lens) for side, lens in self._lenses.items()))


def _pictures(path: Path) -> list[np.ndarray]:
    video, pictures = cv2.VideoCapture(str(path)), []
    while video.grab():
        if (video.get(cv2.CAP_PROP_POS_FRAMES) - 1) % EVERY == 0:
            pictures.append(cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB))
    return pictures


def _qualisys_cameras(width: int, height: int) -> dict[str, Camera]:
    """The base frame is put under the first camera, facing the origin of the motion capture."""
    cameras, to_base = {}, None
    for side, camera in zip(SIDES, ElementTree.parse(PEOPLE / "Calib.qca.txt").iter("camera"), strict=False):
        t, k = ({n: float(v) for n, v in next(camera.iter(tag)).items()} for tag in ("transform", "intrinsic"))
        pose = np.eye(4)
        pose[:3, :3] = np.array([[t[f"r{i}{j}"] for i in "123"] for j in "123"]) * [1, -1, -1]
        pose[:3, 3] = [t[axis] / 1e3 for axis in "xyz"]
        if to_base is None:
            under = Mount(xyz_m=(*pose[:2, 3], 0), rpy_rad=(0, 0, np.arctan2(-pose[1, 3], -pose[0, 3])))
            to_base = np.linalg.inv(under.matrix)
        cameras[side] = Camera(
            mount=Mount.of(to_base @ pose @ OPTICAL_AXES.T),
            width_px=width,
            height_px=height,
            focal_px=(k["focalLengthU"] / SUBPIXELS, k["focalLengthV"] / SUBPIXELS),
            centre_px=(k["centerPointU"] / SUBPIXELS, k["centerPointV"] / SUBPIXELS),
            distortion=(*(k[f"{kind}Distortion{n}"] for kind in ("radial", "tangental") for n in "12"), 0.0),
        )
    return cameras


def two_views(recording: Recording, keypoints: Mapping[str, Keypoints], poses: Mapping[int, np.ndarray]) -> None:
    """Plain triangulation of the same keypoints is the baseline."""
    errors_px, triangulated, undetected = [], [], 0
    for number, pose in poses.items():
        rays = []
        for side in SIDES:
            lens, place = recording.camera(side)
            pixels = lens.project(transformed(np.linalg.inv(place), pose))
            seen = (np.where(j[:, 2:] > 0, j[:, :2], np.nan) for j in map(our_joints, keypoints[side][number]))
            nearest = min(seen, key=lambda joints: np.nan_to_num(np.abs(joints - pixels), nan=1e3).sum())
            if not np.nanmedian(np.abs(nearest - pixels).max(axis=1)) < FOUND_SHARE * np.ptp(pixels[:, 1]):
                nearest, undetected = nearest * np.nan, undetected + 1  # that is someone else
            errors_px.append(np.linalg.norm(nearest - pixels, axis=1))
            rays.append((place[:3, 3], lens.rays(nearest) @ place[:3, :3].T))
        triangulated.append(_where_they_meet(rays))
    row("  images in which the detector missed them", str(undetected))
    row("  reprojection error", f"median {np.nanmedian(errors_px):.1f} px, mean {np.nanmean(errors_px):.1f} px")
    for name, joints in (("labels", list(poses.values())), ("plain triangulation", triangulated)):
        spreads_cm = 100 * np.nanstd(bone_lengths(np.array(joints))[:, LIMBS], axis=0)
        row(
            f"  limb lengths' standard deviation, {name}", f"{spreads_cm.mean():.1f} cm, at most {spreads_cm.max():.1f}"
        )


def _where_they_meet(rays: list[tuple[np.ndarray, np.ndarray]]) -> Float64[np.ndarray, "15 3"]:
    across = [np.eye(3) - d[:, :, None] * d[:, None] / (d**2).sum(axis=1)[:, None, None] for _, d in rays]
    pulls = np.sum([matrix @ origin for matrix, (origin, _) in zip(across, rays, strict=True)], axis=0)
    return np.linalg.solve(np.sum(across, axis=0), pulls[..., None])[..., 0]
