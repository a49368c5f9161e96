"""Finds the radar in a bag, and opens the bag as one of ours or as another driver's."""

from pathlib import Path

from rtpose_core.bags.parts import storage_files
from rtpose_core.bags.reader import Bag
from rtpose_core.errors import InputError
from rtpose_driver.sensors.radar_clouds import RADAR_TYPES, wrong_type
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored.bag import FRAME_TOPICS, BagSource
from rtpose_driver.sources.stored.cloud_bag import CloudBag, radar_cloud_topics


def is_bag(path: Path) -> bool:
    return bool(storage_files(path))


def open_bag(path: Path, options: RadarOptions) -> Source:
    return source_of_bag(Bag(path), options)


def source_of_bag(bag: Bag, options: RadarOptions) -> Source:
    """The radar is on the topic that the user names, or else on the only one of `radar_topics`."""
    topic = _named_topic(bag, options.points_topic) if options.points_topic else _only_radar_topic(bag)
    if _typename(bag, topic) in FRAME_TOPICS:
        return BagSource(bag, topic, options)
    return CloudBag(bag, topic, options)


def radar_topics(bag: Bag) -> list[str]:
    """The topics with our own radar frames. If there are none, those with another driver's radar points."""
    ours = [topic for topic in bag.topics if _typename(bag, topic) in FRAME_TOPICS]
    return ours or radar_cloud_topics(bag)


def several_radars(bag: Bag, topics: list[str]) -> str:
    """What to tell the user about a bag with more than one radar."""
    return f"{bag.path} has several radars: {', '.join(sorted(topics))}. Choose one with --points-topic"


def _only_radar_topic(bag: Bag) -> str:
    topics = radar_topics(bag)
    if len(topics) == 1:
        return topics[0]
    if topics:
        raise InputError(several_radars(bag, topics))
    sentences = [
        f"{bag.path} has no radar",
        f"It needs a {' or '.join(FRAME_TOPICS)} topic, "
        "or a PointCloud2 or RadarScan with each point's radial velocity",
    ]
    clouds = sorted(topic for topic in bag.topics if _typename(bag, topic) in RADAR_TYPES)
    if clouds:
        sentences.append(f"These clouds have no velocity field: {', '.join(clouds)}")
    sentences.append(_topics_found(bag))
    raise InputError(". ".join(sentences))


def _named_topic(bag: Bag, wanted: str) -> str:
    topic = next((topic for topic in bag.topics if topic.lstrip("/") == wanted.lstrip("/")), None)
    if topic is None:
        raise InputError(f"{bag.path} has no topic {wanted}. {_topics_found(bag)}")
    typename = _typename(bag, topic)
    if typename not in FRAME_TOPICS and typename not in RADAR_TYPES:
        raise wrong_type(f"{topic} of {bag.path}", typename)
    return topic


def _typename(bag: Bag, topic: str) -> str:
    return bag.topics[topic][0].typename


def _topics_found(bag: Bag) -> str:
    return f"Topics found: {', '.join(sorted(bag.topics)) or 'none'}"
