"""Settings as JSON in a `std_msgs/String`, for topics that only our own nodes need to read."""

from typing import TypeVar

from rtpose_core.files.inputs import parse_json
from rtpose_core.messages.typestore import Message, make
from rtpose_core.schema import Frozen, validated
from rtpose_core.topics import Topic

Content = TypeVar("Content", bound=Frozen)


def json_message(content: Frozen) -> Message:
    return make("std_msgs/msg/String", data=content.model_dump_json())


def read_json_message(content_class: type[Content], message: Message, topic: Topic) -> Content:
    return validated(content_class, parse_json(message.data, topic.name), topic.name)
