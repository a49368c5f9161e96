"""Which of a bag's topics is the LiDAR's, and which is each camera's."""

import re

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.rig.transforms import LIDAR
from rtpose_driver.sensors import clouds, images
from rtpose_driver.sensors.radar_clouds import has_velocity

TYPES = {
    LIDAR: (clouds.POINT_CLOUD, *clouds.CUSTOM),
    "left": (images.RAW, images.COMPRESSED),
    "right": (images.RAW, images.COMPRESSED),
}
"""The message types that can be read, for each sensor."""
DERIVED_TOPIC = re.compile("depth|overlay|heatmap|radar/points|people/points", re.IGNORECASE)
"""Images and clouds that were computed, and are not what a sensor saw."""


def sensor_topic(bag: Bag, sensor: str, named_in_rig: str | None) -> str | None:
    """The topic that the rig names, or else ours, or else the only one that fits. None if the bag lacks the sensor."""
    readable = [topic for topic, messages in bag.topics.items() if messages[0].typename in TYPES[sensor]]
    if named_in_rig in readable:
        return named_in_rig

    candidates = _without_derived([topic for topic in readable if not _is_from_a_radar(bag, topic)])
    our_endings = tuple(topic.name for topic in topics.OF_SENSOR[sensor])
    ours = [topic for topic in candidates if topic.endswith(our_endings)]
    if ours:
        candidates = ours
    elif named_in_rig:
        note(f"{bag.path} has no {named_in_rig} of a type that can be read, so it has no {sensor} sensor.")
        return None
    elif sensor != LIDAR:
        candidates = _of_side(candidates, sensor)

    if len(candidates) > 1:
        raise InputError(
            f"{bag.path} has {' and '.join(candidates)}; say which is the {sensor} one by its topic in --rig"
        )
    return candidates[0] if candidates else None


def _is_from_a_radar(bag: Bag, topic: str) -> bool:
    """Whether the topic holds clouds with a velocity field. A LiDAR that measures velocity must be named in the rig."""
    messages = bag.topics[topic]
    if messages[0].typename != clouds.POINT_CLOUD:
        return False
    for stored in messages:
        cloud = bag.decoded(stored)
        if cloud.fields:  # an empty cloud may have none
            return has_velocity(cloud)
    return False


def _without_derived(candidates: list[str]) -> list[str]:
    """Leave out computed topics, and the compressed copy of a topic that is also there uncompressed."""
    copies = {f"{topic}/compressed" for topic in candidates}
    return [topic for topic in candidates if topic not in copies and not DERIVED_TOPIC.search(topic)]


def _of_side(image_topics: list[str], side: str) -> list[str]:
    """The topics whose names say that they are of this side. If no name says a side, all are taken as the left's."""
    names_tell_sides = any("left" in topic or "right" in topic for topic in image_topics)
    if names_tell_sides:
        return [topic for topic in image_topics if side in topic]
    return image_topics if side == "left" else []
