"""The shipped weights on simulated scenes that they never saw. None of this is accuracy on a real radar."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bench.workspace import DATA, Workspace
from rtpose_core.frames.frames import AdcFrame, Estimate, Header
from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Labels, Person
from rtpose_core.rig.radar import RadarInfo
from rtpose_core.rig.rig import PAPER_RIG, load_rig
from rtpose_core.rig.transforms import Mount
from rtpose_driver.simulator.body import Body
from rtpose_driver.simulator.motion import SAMPLE_RATE_HZ, Motion, read_motions
from rtpose_driver.simulator.options import PAPER_ACTIONS, SceneOptions
from rtpose_driver.simulator.radar import SimulatedRadar
from rtpose_driver.simulator.room import Room
from rtpose_driver.simulator.scene import Scene
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.metrics import GATE_M, Scores, Tally
from rtpose_inference.models.card import DEMO
from rtpose_inference.runtime.pipeline import Pipeline
from support import foreign_scenes as foreign
from support.measuring import row

CMU_JOINTS = DATA / "mocap" / "cmu_joints.npz"
UNSEEN_SUBJECT, FIRST_SEED = "02_", 900_000
SCENES, FOREIGN_SCENES, EMPTY_ROOMS, PASSES = 45, 9, 30, 10
SETTLING_FRAMES = 5
RADAR = load_rig(PAPER_RIG).radar

Recording = tuple[RadarInfo, Iterable[tuple[AdcFrame, Labels | None]]]


def demo_model(space: Workspace) -> None:
    if (motions := unseen_motions(space.folder)) is None:
        print(f"Skipped: it needs CMU's motion capture as joint arrays, in {CMU_JOINTS}.")
        return
    scenes = unseen_scenes(motions, FIRST_SEED)
    print(f"{SCENES} scenes of 3 s, 1 to 3 people:\n  {scores(map(simulated, scenes), 0).summary()}")
    for name, style in foreign.STYLES.items():
        result = scores((foreign_recording(scene, style) for scene in scenes[:FOREIGN_SCENES]), SETTLING_FRAMES)
        print(f"Another simulator, {name}:\n  {result.summary()}", flush=True)
    rooms = (SceneOptions(seconds=10, people=0, seed=FIRST_SEED + index) for index in range(EMPTY_ROOMS))
    ghosts = [sum(len(estimate.people) for estimate, _ in _estimates(simulated(room))) for room in rooms]
    row(f"{EMPTY_ROOMS} empty rooms of 10 s", f"{sum(ghosts)} skeletons, in {np.count_nonzero(ghosts)} rooms")
    kept = sum(ids_kept(_estimates(passing(motions, FIRST_SEED + index))) for index in range(PASSES))
    row("two people pass each other 1 m apart", f"ids kept in {kept} of {PASSES}")


def unseen_motions(folder: Path) -> Path | None:
    """A file with the clips of the CMU subject that no shipped network was trained on."""
    if not CMU_JOINTS.is_file():
        return None
    clips = {name: clip for name, clip in np.load(CMU_JOINTS).items() if name.startswith(UNSEEN_SUBJECT)}
    np.savez(path := folder / "unseen.npz", **clips)
    return path


def unseen_scenes(motions: Path, first_seed: int) -> list[SceneOptions]:
    """Half of the people move as the unseen subject did, and half do the built-in actions."""
    return [
        SceneOptions(seconds=3, people=1 + i % 3, seed=first_seed + i, actions=PAPER_ACTIONS, motions=(motions,))
        for i in range(SCENES)
    ]


def simulated(scene: SceneOptions) -> Recording:
    source = SourceSpec(scene=scene).open()
    return source.adc_info, ((source.adc(number), source.labels(number)) for number in source.complete_numbers)


def foreign_recording(scene: SceneOptions, style: foreign.Style, frames: int = 30) -> Recording:
    motions, rng = Scene.drawn(scene, RADAR.mount).motions, np.random.default_rng(scene.seed)
    return RadarInfo(radar=RADAR, calibration=None, simulated=True), foreign.frames(RADAR, motions, style, frames, rng)


def passing(motions: Path, seed: int) -> Recording:
    """Two recorded walks in opposite directions, on lines 1 m apart that point anywhere."""
    rng, time_s = np.random.default_rng(seed), np.arange(28) * RADAR.chirp.frame_period_s
    walk = read_motions(motions)[0]
    track = walk.floor_track(np.array([0, 0.5, 0.99]) * len(walk.samples) / SAMPLE_RATE_HZ)
    along = Mount(xyz_m=(0, 0.5, 0), rpy_rad=(0, 0, -np.arctan2(*(track[2] - track[0])[::-1]))).matrix
    walk = walk.moved(along @ Mount(xyz_m=(*-track[1], 0)).matrix)
    place, heading = (rng.uniform(4, 6), rng.uniform(-1, 1), 0), rng.uniform(0, np.pi)
    walks: list[Motion] = [walk.moved(Mount(xyz_m=place, rpy_rad=(0, 0, heading + t)).matrix) for t in (0, np.pi)]
    room = Room.drawn(rng, np.concatenate([one.floor_track(time_s) for one in walks]), [])
    scene = Scene(tuple(walks), (Body.drawn(rng), Body.drawn(rng)), room)
    radar = SimulatedRadar(RADAR, scene, SceneOptions(seed=seed))

    def frame(number: int) -> tuple[AdcFrame, Labels]:
        people = enumerate(scene.joints(time_s[number] + RADAR.chirp.active_time_s / 2))
        labels = Labels(tuple(Person(index, 1.0, joints - RADAR.mount.xyz_m) for index, joints in people))
        return AdcFrame(Header(round(time_s[number] * 1e9)), number, radar.samples(number)), labels

    return radar.info, map(frame, range(len(time_s)))


def ids_kept(results: Iterable[tuple[Estimate, Labels | None]]) -> bool:
    """Each person was found in the last frame, and under one id of their own throughout."""
    seen, pairs = set(), []
    for estimate, labels in results:
        truth = labels.people if labels else ()
        found, real = ([person.joints[Joint.PELVIS] for person in people] for people in (estimate.people, truth))
        pairs = [(estimate.people[i].id, truth[j].id) for i, j in nearest_pairs(found, real, GATE_M)]
        seen |= set(pairs)
    return len(seen) == len(pairs) == 2


def _estimates(recording: Recording) -> Iterator[tuple[Estimate, Labels | None]]:
    pipeline = Pipeline(recording[0], DEMO)
    return ((pipeline(frame), labels) for frame, labels in recording[1])


def scores(recordings: Iterable[Recording], first_frame: int) -> Scores:
    tallies = []
    for recording in recordings:
        tallies.append(Tally())
        for estimate, labels in _estimates(recording):
            tallies[-1].add(estimate.people, labels if estimate.number >= first_frame else None)
    return Scores.of(tallies)
