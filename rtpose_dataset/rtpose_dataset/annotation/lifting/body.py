"""The body that is fitted: links of steady length between its joints, and capsules for its surface."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import BONES, MIRRORED, Joint

COORDINATES = 3 * len(Joint)
"""How many numbers a pose has."""
LINKS = np.vstack([BONES, [(Joint.LEFT_HIP, Joint.RIGHT_HIP), (Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER)]])
"""The pairs of joints whose distance does not change."""
LIMB_JOINTS = (
    (Joint.LEFT_HIP, Joint.LEFT_KNEE, Joint.LEFT_ANKLE, Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, Joint.LEFT_WRIST),
    (Joint.RIGHT_HIP, Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE, Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST),
)


def _capsules() -> tuple[Float64[np.ndarray, "capsule end=2 15"], Float64[np.ndarray, " capsule"]]:
    """The ends and radii of an average adult's capsules. Each end is a weighted sum of joints."""
    at = np.eye(len(Joint))
    head = at[Joint.HEAD]
    thorax = at[Joint.THORAX]
    capsules = [
        (head, 1.1 * head - 0.1 * thorax, 0.09),  # the skull
        (thorax, head, 0.05),  # the neck
    ]
    for hip, knee, ankle, shoulder, elbow, wrist in LIMB_JOINTS:
        inside_hip = 0.7 * at[hip] + 0.3 * at[MIRRORED[hip]]
        inside_shoulder = 0.65 * at[shoulder] + 0.35 * at[MIRRORED[shoulder]]
        capsules += [
            (inside_hip, 0.8 * inside_shoulder + 0.2 * inside_hip, 0.115),  # half of the trunk
            (thorax, at[shoulder], 0.055),
            (at[hip], at[knee], 0.072),
            (at[knee], at[ankle], 0.05),
            (at[shoulder], at[elbow], 0.045),
            (at[elbow], 1.35 * at[wrist] - 0.35 * at[elbow], 0.036),  # the forearm with its hand
        ]
    ends = np.array([(start, end) for start, end, _ in capsules])
    radii_m = np.array([radius_m for _, _, radius_m in capsules])
    return ends, radii_m


CAPSULE_ENDS, CAPSULE_RADII_M = _capsules()
"""`CAPSULE_ENDS @ pose` gives both ends of each capsule."""
