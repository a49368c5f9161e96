"""rosbags' message classes: Jazzy's, and ours from the one copy of the .msg files."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from rtpose_core.frames import MessageFactory

DEFINITIONS = Path(__file__).parents[1] / "msg"


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(path.read_text(encoding="utf-8"), f"rtpose_msgs/msg/{path.stem}"))
    return store


def make(typename: str, /, **fields: Any) -> Any:
    """A `MessageFactory`. Fields that are left out are zero or empty, as in rclpy."""
    store = typestore()
    blanks = {name: _blank(kind) for name, kind in store.fielddefs[typename][1] if name not in fields}
    return store.types[typename](**blanks, **fields)


def _blank(field: Any) -> Any:
    node, detail = field
    if node == Nodetype.NAME:
        return make(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else np.dtype(detail[0]).type().item()
    (element_node, element), count = detail[0], detail[1] if node == Nodetype.ARRAY else 0
    if element_node == Nodetype.BASE and element[0] != "string":
        return np.zeros(count, element[0])
    return [_blank(detail[0]) for _ in range(count)]


def rebuilt(factory: MessageFactory, typename: str, message: Any, **changes: Any) -> Any:
    """A message from a bag, made again by another factory."""

    def value(field: Any, old: Any) -> Any:
        node, detail = field
        if node == Nodetype.NAME:
            return rebuilt(factory, detail, old)
        return [value(detail[0], item) for item in old] if isinstance(old, list) else old

    fields = {
        # ROS 1 spells CameraInfo's matrices in capitals.
        name: value(field, getattr(message, name if hasattr(message, name) else name.upper()))
        for name, field in typestore().fielddefs[typename][1]
        if name not in changes
    }
    return factory(typename, **fields, **changes)
