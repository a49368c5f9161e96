"""The files for Nav2 and Foxglove name topics that the nodes publish."""

import re

import pytest

from rtpose.graph.dds import LAUNCH_FOLDER
from rtpose_core import topics
from rtpose_core.files.inputs import read_yaml


@pytest.mark.parametrize("name", ["nav2_people.yaml", "foxglove_layout.json"])
def test_every_topic_in_our_namespace_exists(name):
    content = read_yaml(LAUNCH_FOLDER / name)
    named = set(re.findall(rf"{topics.NAMESPACE}/[\w/]+", str(content)))
    ours = {topic.full_name() for topic in vars(topics).values() if isinstance(topic, topics.Topic)}
    assert topics.PEOPLE_POINTS.full_name() in named
    assert named <= ours
