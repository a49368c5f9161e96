"""A skeleton drawn as a person, with a head, a trunk and limbs of an adult's proportions.

Only the 15 joints are measured. Hands continue the forearms, and feet point the way that the body faces.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.body import Joints, facing_axes
from rtpose_core.people.skeleton import BONES, Joint, bone_lengths
from rtpose_viz.pictures.drawing import BLACK, CIRCLE, WHITE, Colour, Picture, draw_dots, draw_lines, fill_convex, mixed
from rtpose_viz.pictures.views import View

ADULT_BONES_M = 4.2
"""All of an adult's bones together. Someone smaller is drawn thinner."""
SHADOW_COLOUR = (213, 217, 225)
UP = np.array([0.0, 0, 1])
LEAST_PX_PER_M_FOR_LIGHT = 45
TOWARD_LIGHT = np.array([-0.45, -0.45])
WIDEST_SHADE_M = 0.025

# The places that are drawn besides the joints. Their numbers follow those of the joints.
LEFT_HAND, RIGHT_HAND, LEFT_TOE, RIGHT_TOE, WAIST, CHEST, CHIN, CROWN = range(len(Joint), len(Joint) + 8)

RADII_M = {
    Joint.PELVIS: 0.095,
    Joint.RIGHT_HIP: 0.08,
    Joint.RIGHT_KNEE: 0.055,
    Joint.RIGHT_ANKLE: 0.038,
    Joint.LEFT_HIP: 0.08,
    Joint.LEFT_KNEE: 0.055,
    Joint.LEFT_ANKLE: 0.038,
    Joint.THORAX: 0.045,
    Joint.HEAD: 0.04,
    Joint.LEFT_SHOULDER: 0.053,
    Joint.LEFT_ELBOW: 0.04,
    Joint.LEFT_WRIST: 0.028,
    Joint.RIGHT_SHOULDER: 0.053,
    Joint.RIGHT_ELBOW: 0.04,
    Joint.RIGHT_WRIST: 0.028,
    LEFT_HAND: 0.036,
    RIGHT_HAND: 0.036,
    LEFT_TOE: 0.03,
    RIGHT_TOE: 0.03,
    WAIST: 0.126,
    CHEST: 0.135,
    CHIN: 0.072,
    CROWN: 0.094,
}
"""Each place is the centre of a ball."""

SOLIDS = np.array([
    np.resize(places, 5)  # repeated, so that all rows are equally long
    for places in (
        [Joint.LEFT_HIP, Joint.LEFT_KNEE], [Joint.LEFT_KNEE, Joint.LEFT_ANKLE], [Joint.LEFT_ANKLE, LEFT_TOE],
        [Joint.RIGHT_HIP, Joint.RIGHT_KNEE], [Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE], [Joint.RIGHT_ANKLE, RIGHT_TOE],
        [Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW], [Joint.LEFT_ELBOW, Joint.LEFT_WRIST], [Joint.LEFT_WRIST, LEFT_HAND],
        [Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW], [Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST],
        [Joint.RIGHT_WRIST, RIGHT_HAND],
        [Joint.LEFT_HIP, Joint.RIGHT_HIP, Joint.PELVIS, WAIST],
        [WAIST, CHEST, Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER, Joint.THORAX],
        [Joint.THORAX, Joint.HEAD],
        [CHIN, CROWN],
    )
])  # fmt: skip
"""Each solid is the skin stretched over the balls of these places."""


class _Part(NamedTuple):
    """A limb, or the trunk with the head. It has one outline."""

    solids: slice
    """Its rows of `SOLIDS`."""
    joints: list[Joint]
    """Their distance from the eye says which part hides which."""


PARTS = (
    _Part(slice(0, 3), [Joint.LEFT_HIP, Joint.LEFT_KNEE, Joint.LEFT_ANKLE]),
    _Part(slice(3, 6), [Joint.RIGHT_HIP, Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE]),
    _Part(slice(6, 9), [Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, Joint.LEFT_WRIST]),
    _Part(slice(9, 12), [Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST]),
    _Part(slice(12, 16), [Joint.PELVIS, Joint.THORAX, Joint.HEAD]),
)


class Body:
    """The balls over which a person's skin is stretched. The joints are in level axes on the floor."""

    def __init__(self, joints: Joints) -> None:
        size = float(np.clip(bone_lengths(joints).sum() / ADULT_BONES_M, 0.5, 1.1))
        self._joints = joints
        self._places_m = _places_m(joints, size)
        self._radii_m = size * np.array([RADII_M[place] for place in range(len(RADII_M))])

    def draw_shadow(self, picture: Picture, view: View) -> None:
        """The shadow of a light straight above, which shows where on the floor the person is."""
        outlines_m = np.zeros((len(SOLIDS), len(CIRCLE), 3))
        outlines_m[..., :2] = _outlines(self._places_m[:, :2], self._radii_m)
        fill_convex(picture, view.pixels(outlines_m), [SHADOW_COLOUR] * len(SOLIDS))

    def draw(self, picture: Picture, view: View, colour: Colour, *, with_skeleton: bool) -> None:
        """Each part gets three coats: its dark outline, its colour, and a highlight."""
        centres_px = view.pixels(self._places_m)
        radii_px = view.px_per_m * self._radii_m
        coats = [
            (_outlines(centres_px, radii_px + 0.3), mixed(colour, BLACK, 0.38)),
            (_outlines(centres_px, np.maximum(radii_px - 0.8, 0)), mixed(colour, BLACK, 0.06)),
        ]
        if view.px_per_m > LEAST_PX_PER_M_FOR_LIGHT:
            shade_px = np.minimum(0.4 * radii_px, WIDEST_SHADE_M * view.px_per_m)
            lit_px = centres_px + shade_px[:, None] * TOWARD_LIGHT
            coats.append((_outlines(lit_px, radii_px - shade_px), mixed(colour, WHITE, 0.2)))
        depths_m = view.depths_m(self._joints)
        shapes_px = []
        colours = []
        for part in sorted(PARTS, key=lambda part: -depths_m[part.joints].sum()):
            for outlines_px, coat_colour in coats:
                shapes_px.append(outlines_px[part.solids])
                colours += [coat_colour] * len(shapes_px[-1])
        fill_convex(picture, np.concatenate(shapes_px), colours)
        if with_skeleton:
            draw_skeleton(picture, view, self._joints, WHITE)


def _outlines(
    centres: Float64[np.ndarray, "place 2"], radii: Float64[np.ndarray, " place"]
) -> Float64[np.ndarray, "solid direction 2"]:
    """In each direction, a solid's outline touches whichever of its balls reaches farthest that way."""
    reach = centres @ CIRCLE.T + radii[:, None]
    places = np.take_along_axis(SOLIDS, reach[SOLIDS].argmax(axis=1), axis=1)
    return centres[places] + radii[places, None] * CIRCLE


def draw_skeleton(picture: Picture, view: View, joints: Joints, colour: Colour) -> None:
    """Thin bones, with a dot for each joint."""
    joints_px = view.pixels(joints)
    draw_lines(picture, joints_px[BONES], colour, thickness=1)
    draw_dots(picture, joints_px, colour, radius_px=min(0.019 * view.px_per_m, 2.8))


def draw_stick_figure(picture: Picture, view: View, joints: Joints, colour: Colour) -> None:
    """A skeleton with a ring for its head. It hides little of a body that lies under it."""
    draw_skeleton(picture, view, joints, colour)
    ring_px = view.pixels(joints[Joint.HEAD]) + view.px_per_m * RADII_M[CROWN] * CIRCLE
    draw_lines(picture, np.stack([ring_px, np.roll(ring_px, 1, axis=0)], axis=1), colour, thickness=1)


def _places_m(joints: Joints, size: float) -> Float64[np.ndarray, "place 3"]:
    def beyond(inner: Joint, outer: Joint, distance_m: float) -> Float64[np.ndarray, "3"]:
        bone_m = joints[outer] - joints[inner]
        return joints[outer] + size * distance_m * bone_m / max(float(np.linalg.norm(bone_m)), 1e-6)

    foot_m = size * (0.13 * facing_axes(joints, UP)[:, 0] - 0.03 * UP)
    spine_m = joints[Joint.THORAX] - joints[Joint.PELVIS]
    places_m = np.empty((len(RADII_M), 3))
    places_m[: len(Joint)] = joints
    places_m[LEFT_HAND] = beyond(Joint.LEFT_ELBOW, Joint.LEFT_WRIST, 0.07)
    places_m[RIGHT_HAND] = beyond(Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST, 0.07)
    places_m[LEFT_TOE] = joints[Joint.LEFT_ANKLE] + foot_m
    places_m[RIGHT_TOE] = joints[Joint.RIGHT_ANKLE] + foot_m
    places_m[WAIST] = joints[Joint.PELVIS] + 0.33 * spine_m
    places_m[CHEST] = joints[Joint.PELVIS] + 0.7 * spine_m
    places_m[CHIN] = beyond(Joint.THORAX, Joint.HEAD, -0.045)
    places_m[CROWN] = beyond(Joint.THORAX, Joint.HEAD, 0.02)
    return places_m
