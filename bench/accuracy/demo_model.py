"""The shipped weights on simulated scenes that they never saw. None of this is accuracy on a real radar.

Scenes have one to three people. Half of them move as CMU's subject 2 did, and half do the paper's actions. The other
simulator shares only the motion and the FMCW equation with ours.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bench.measuring import print_row
from bench.skipping import SkippedError
from bench.workspace import DATA, Workspace
from rtpose_core.frames.frames import AdcFrame, Estimate, Header
from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Labels, Person
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.adc.radar import SimulatedRadar
from rtpose_driver.simulator.options import PAPER_ACTIONS, SceneOptions
from rtpose_driver.simulator.people.body import Body
from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ, Motion
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.simulator.room import Room
from rtpose_driver.simulator.scene import Scene
from rtpose_inference.evaluation.metrics import GATE_M
from support.accuracy_scenes import RADAR, SETTLING_FRAMES, Recording, estimates, foreign_recording, scores, simulated
from support.foreign_scenes import STYLES

CMU_JOINTS = DATA / "mocap" / "cmu_joints.npz"
UNSEEN_SUBJECT_PREFIX = "02_"
FIRST_SEED = 900_000
SCENES = 45
FOREIGN_SCENES = 9
EMPTY_ROOMS = 30
PASSING_SCENES = 10
PASSING_FRAMES = 28
PASSING_GAP_M = 1.0


def measure(workspace: Workspace) -> None:
    motions = unseen_motions(workspace.folder)
    if motions is None:
        raise SkippedError(f"it needs CMU's motion capture as joint arrays, in {CMU_JOINTS}")

    scenes = unseen_scenes(motions, FIRST_SEED)
    result = scores(map(simulated, scenes), first_frame=0)
    print(f"{SCENES} scenes of 3 s, 1 to 3 people:\n  {result.summary()}")
    for name, style in STYLES.items():
        recordings = (foreign_recording(scene, style) for scene in scenes[:FOREIGN_SCENES])
        result = scores(recordings, first_frame=SETTLING_FRAMES)
        print(f"Another simulator, {name}:\n  {result.summary()}", flush=True)

    ghosts = [_skeletons_in_an_empty_room(FIRST_SEED + index) for index in range(EMPTY_ROOMS)]
    print_row(f"{EMPTY_ROOMS} empty rooms of 10 s", f"{sum(ghosts)} skeletons, in {np.count_nonzero(ghosts)} rooms")

    kept = [ids_kept(estimates(people_passing(motions, FIRST_SEED + index))) for index in range(PASSING_SCENES)]
    print_row(
        f"two people pass each other {PASSING_GAP_M:g} m apart", f"ids kept in {kept.count(True)} of {PASSING_SCENES}"
    )


def unseen_motions(folder: Path) -> Path | None:
    """Writes a file with the clips of the CMU subject that no shipped network was trained on, if CMU's data is here."""
    if not CMU_JOINTS.is_file():
        return None
    clips = {name: clip for name, clip in np.load(CMU_JOINTS).items() if name.startswith(UNSEEN_SUBJECT_PREFIX)}
    path = folder / "unseen.npz"
    np.savez(path, **clips)
    return path


def unseen_scenes(motions: Path, first_seed: int) -> list[SceneOptions]:
    """Half of the people move as the unseen subject did, and half do the built-in actions."""
    return [
        SceneOptions(
            seconds=3, people=1 + index % 3, seed=first_seed + index, actions=PAPER_ACTIONS, motions=(motions,)
        )
        for index in range(SCENES)
    ]


def _skeletons_in_an_empty_room(seed: int) -> int:
    recording = simulated(SceneOptions(seconds=10, people=0, seed=seed))
    return sum(len(estimate.people) for estimate, _ in estimates(recording))


def _along_the_x_axis(walk: Motion, aside_m: float) -> Motion:
    """Moves a walk so that it heads along x, and is at x = 0 and y = `aside_m` halfway through."""
    duration_s = len(walk.samples) / SAMPLE_RATE_HZ
    start, middle, end = walk.floor_track(np.array([0, 0.5, 0.99]) * duration_s)
    step_x, step_y = end - start
    centring = Mount(xyz_m=(-middle[0], -middle[1], 0))
    turning = Mount(xyz_m=(0, aside_m, 0), rpy_rad=(0, 0, -np.arctan2(step_y, step_x)))
    return walk.moved(turning.matrix @ centring.matrix)


def people_passing(motions: Path, seed: int) -> Recording:
    """Two recorded walks in opposite directions, on parallel lines that point anywhere."""
    rng = np.random.default_rng(seed)
    walk = _along_the_x_axis(read_motions(motions)[0], PASSING_GAP_M / 2)
    meeting_place_m = (rng.uniform(4, 6), rng.uniform(-1, 1), 0)
    heading_rad = rng.uniform(0, np.pi)
    walks = (
        walk.moved(Mount(xyz_m=meeting_place_m, rpy_rad=(0, 0, heading_rad)).matrix),
        walk.moved(Mount(xyz_m=meeting_place_m, rpy_rad=(0, 0, heading_rad + np.pi)).matrix),
    )
    times_s = np.arange(PASSING_FRAMES) * RADAR.chirp.frame_period_s
    room = Room.drawn(rng, np.concatenate([motion.floor_track(times_s) for motion in walks]), [])
    scene = Scene(walks, (Body.drawn(rng), Body.drawn(rng)), room)
    radar = SimulatedRadar(RADAR, scene, SceneOptions(seed=seed))

    def labelled_frame(number: int) -> tuple[AdcFrame, Labels]:
        frame = AdcFrame(Header(round(times_s[number] * 1e9)), number, radar.samples(number))
        poses = scene.joints(times_s[number] + RADAR.chirp.active_time_s / 2)
        people = [Person(index, 1.0, joints - RADAR.mount.xyz_m) for index, joints in enumerate(poses)]
        return frame, Labels(tuple(people))

    return Recording(radar.info, map(labelled_frame, range(PASSING_FRAMES)))


def ids_kept(results: Iterable[tuple[Estimate, Labels | None]]) -> bool:
    """Whether both people were found in the last frame, and each had one id of their own throughout."""
    id_pairs_ever = set()
    id_pairs_now = []
    for estimate, labels in results:
        truth = labels.people if labels else ()
        found_pelvises = [person.joints[Joint.PELVIS] for person in estimate.people]
        true_pelvises = [person.joints[Joint.PELVIS] for person in truth]
        matches = nearest_pairs(found_pelvises, true_pelvises, GATE_M)
        id_pairs_now = [(estimate.people[found].id, truth[true].id) for found, true in matches]
        id_pairs_ever.update(id_pairs_now)
    return len(id_pairs_ever) == len(id_pairs_now) == 2
