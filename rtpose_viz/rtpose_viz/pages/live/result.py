"""One frame's result, and how it is sent to the live page. The page gets everything in level axes on the floor."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.frames.frames import Header, RadarPoints, RadarTensor
from rtpose_core.people.posture import posture_of
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.transforms import transformed
from rtpose_viz.pages.packing import packed_radar, person_rgb

UP = np.array([0.0, 0.0, 1.0])


class Result(NamedTuple):
    """What is known of a frame when it leaves the graph, in the radar's frame."""

    header: Header
    number: int
    people: tuple[Person, ...]
    labelled: tuple[Person, ...]
    tensor: RadarTensor | None
    points: RadarPoints | None
    """None on a dense grid, since watching must not add the work of finding them."""

    def as_json(self, to_floor: Float64[np.ndarray, "4 4"]) -> dict[str, object]:
        return {
            "number": self.number,
            "people": [_person_json(person.moved(to_floor)) for person in self.people],
            "labelled": [transformed(to_floor, person.joints).round(3).tolist() for person in self.labelled],
            "points": None if self.points is None else packed_radar(self.points, to_floor),
        }


def _person_json(person: Person) -> dict[str, object]:
    return {
        "id": person.id,
        "colour": person_rgb(person.id),
        "score": round(float(person.score), 2),
        "joints": person.joints.round(3).tolist(),
        "sigma": None if person.sigma is None else person.sigma.round(3).tolist(),
        "posture": posture_of(person.joints, UP).name.lower(),
        "speed_mps": None if person.velocity is None else round(float(np.linalg.norm(person.velocity[:2])), 2),
    }
