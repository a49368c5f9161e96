"""An estimate in the coordinate frame that the user asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float64

from rtpose_core.frames.frames import Estimate, Header
from rtpose_core.people.body import Axes, facing_axes
from rtpose_core.rig.transforms import Mount


@dataclass(frozen=True)
class PlacedPeople(Estimate):
    """The people of one radar frame, in the frame of the header."""

    up: Float64[np.ndarray, "3"]
    """The unit vector against gravity. Posture and facing need it, since that frame may be tilted."""

    @classmethod
    def of(cls, estimate: Estimate, mount: Mount, frame_id: str, radar_to_frame: Float64[np.ndarray, "4 4"]) -> Self:
        """`estimate` is in the frame of a radar on this mount."""
        up_for_radar = mount.matrix[2, :3]
        return cls(
            header=Header(estimate.header.stamp_ns, frame_id),
            number=estimate.number,
            people=tuple(person.moved(radar_to_frame) for person in estimate.people),
            up=radar_to_frame[:3, :3] @ up_for_radar,
        )

    @cached_property
    def facing(self) -> list[Axes]:
        """Each person's `facing_axes`."""
        return [facing_axes(person.joints, self.up) for person in self.people]
