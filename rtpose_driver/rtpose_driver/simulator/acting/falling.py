"""Falls in any direction, from standing or from walking."""

from dataclasses import dataclass, replace

import numpy as np

from rtpose_driver.simulator.acting import postures
from rtpose_driver.simulator.acting.gait import Gait
from rtpose_driver.simulator.acting.lying import QUARTER_TURN, get_up, with_a_limb_of
from rtpose_driver.simulator.acting.pose import Arm, Pose
from rtpose_driver.simulator.acting.script import Move, Script
from rtpose_driver.simulator.geometry import Spot

ROOMY_S = 15.0
"""With this much time for each fall, people also walk up to it, and get up slowly."""


@dataclass(frozen=True)
class Fall:
    """It is described in the axes of `landing`, where the pelvis ends. The body falls along their x axis."""

    landing: Spot
    toward: int
    """1 if the head goes along x, and -1 if it goes the other way."""
    facing_rad: float
    """The direction that the person faces before the fall. At 0 they fall straight forward or back."""
    slumps: bool
    lies: Pose

    @classmethod
    def drawn(cls, script: Script) -> "Fall":
        rng = script.rng
        landing = Spot(rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5), rng.uniform(-np.pi, np.pi))
        toward = int(rng.choice([-1, 1]))
        sideways = rng.choice([0, -1, 1], p=[0.6, 0.2, 0.2])
        facing_rad = sideways * QUARTER_TURN + rng.uniform(-0.4, 0.4)
        lies = postures.lying(rng, script.build, toward, sideways * QUARTER_TURN)
        return cls(landing, toward, facing_rad, slumps=rng.random() < 0.35, lies=lies)

    def feet_x_m(self, script: Script) -> float:
        """Where the person stands before the fall."""
        return -self.toward * script.build.leg_m * (0.65 if self.slumps else 0.9)


def fall(script: Script) -> None:
    """Fall, lie for some seconds and get up, once or several times. The script begins on the floor."""
    rng = script.rng
    count = rng.integers(1, max(1, int(script.seconds / ROOMY_S)), endpoint=True)
    roomy = script.seconds / count >= ROOMY_S
    falls = [Fall.drawn(script) for _ in range(count)]
    gait = Gait.drawn(rng, script.build, rng.uniform(0.8, 1.4))

    script.spot = falls[-1].landing
    script.begin(falls[-1].lies)
    for index, coming in enumerate(falls):
        last = falls[index - 1]
        script.rest(2)
        if roomy and rng.random() < 0.5:
            other = postures.lying(rng, script.build, last.toward, last.lies.spin)
            script.move(with_a_limb_of(rng, last.lies, other), rng.uniform(1, 1.6))
            script.rest(1)
        get_up(script, last.toward, slowness=rng.uniform(1, 1.6) if roomy else rng.uniform(0.85, 1))
        script.rest(0.2)

        start = coming.landing.offset(coming.feet_x_m(script), 0, coming.facing_rad)
        if roomy and rng.random() < 0.6:
            script.walk(gait, [start.offset(-rng.uniform(1.2, 2.2)), start], trips=True)
        else:
            script.walk(gait, [start])
            script.rest(0.6)
        script.spot = script.spot.offset(turn_rad=-coming.facing_rad).offset(-coming.feet_x_m(script))
        script.play(_going_down(script, coming))
        script.rest(1)


def _going_down(script: Script, fall: Fall) -> list[Move]:
    """A stiff fall takes about a second, with the arms flung out. In a slump the knees give way first."""
    rng = script.rng
    toward = fall.toward
    feet_x_m = fall.feet_x_m(script)
    height_m = script.build.pelvis_height_m
    # The spin takes over the direction that the person faces, so that the pitch can tip them along x.
    stands = script.stance.placed(Spot(feet_x_m, 0, fall.facing_rad))
    stands = replace(stands, heading=0, spin=fall.facing_rad, sway_m=0)

    def tipped(travelled: float, height: float, pitch: float, arms: tuple[Arm, Arm], bend: float) -> Pose:
        """The pelvis has `travelled` that share of its way, and is at that share of its standing `height`."""
        pelvis_m = (feet_x_m * (1 - travelled), 0, height * height_m)
        return replace(stands, pelvis_m=pelvis_m, pitch=toward * pitch, arms=arms, bend=bend, nod=bend)

    if fall.slumps:
        limp = postures.arms_like(rng, Arm(swing=0.3, lift=0.25), Arm(swing=0.3, lift=0.25), 0.15)
        poses = [tipped(0.1, 0.88, 0.1, limp, 0.25), tipped(0.5, 0.5, 0.25, limp, 0.4)]
        seconds = np.array([0.6, 0.55, 0.45, 0.6]) * rng.uniform(0.8, 1.5)
        last_arms = limp
    else:
        reaching = Arm(swing=1.3, lift=0.4, elbow=0.6) if toward > 0 else Arm(swing=0.3, lift=0.8, elbow=0.6)
        last_arms = postures.arms_like(rng, reaching, reaching, 0.25)
        startled = postures.arms_like(rng, Arm(0.4, 0.35, 0, 0.7), Arm(0.4, 0.35, 0, 0.7), 0.15)
        poses = [tipped(0.2, 0.96, 0.2, startled, 0.05), tipped(0.62, 0.65, 0.65, last_arms, 0.1)]
        seconds = np.array([0.38, 0.3, 0.22, 0.35]) * rng.uniform(0.9, 1.25)

    hits = tipped(0.95, 0.2, 1.15, last_arms, 0.1)
    hits = replace(hits, ankles_m=fall.lies.ankles_m, spin=(fall.facing_rad + fall.lies.spin) / 2)
    return [Move(pose, time_s) for pose, time_s in zip([*poses, hits, fall.lies], seconds, strict=True)]
