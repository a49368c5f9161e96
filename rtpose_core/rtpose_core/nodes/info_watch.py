"""Follows radar/info, also when a second rig comes and goes."""

from collections.abc import Callable

from rtpose_core import topics
from rtpose_core.messages.radar_info import read_info
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.rig.early_info import is_same_radar
from rtpose_core.rig.radar import AnyInfo

CHECK_EVERY_S = 0.25


class InfoWatch:
    """Passes each radar/info to `on_info`, except while two rigs publish different ones.

    A frame does not say which rig sent it, so no frame can be trusted during such a conflict.
    """

    def __init__(self, node: Node, on_info: Callable[[AnyInfo], None]) -> None:
        self.in_conflict = False
        self._node = node
        self._on_info = on_info
        self._subscribe()
        node.every(CHECK_EVERY_S, self._subscribe_again_if_a_rig_left)

    def _subscribe(self) -> None:
        self._first_info: AnyInfo | None = None
        self._heard_another_radar = False
        self._most_rigs = 0
        self._node.listen(topics.INFO, self._on_message)

    @property
    def _rig_count(self) -> int:
        return self._node.inputs[topics.INFO].publishers

    def _on_message(self, message: Message) -> None:
        info = read_info(message)
        if self._first_info is None:
            self._first_info = info
        if not is_same_radar(info, self._first_info):
            self._heard_another_radar = True
        self._most_rigs = max(self._most_rigs, self._rig_count)
        self.in_conflict = self._heard_another_radar and self._rig_count > 1
        if not self.in_conflict:
            self._on_info(info)

    def _subscribe_again_if_a_rig_left(self) -> None:
        """This tells which rig remains: a new subscription gets a latched message from each rig that still runs."""
        if self._heard_another_radar and self._rig_count < max(self._most_rigs, 2):
            self._node.inputs[topics.INFO].close()
            self._subscribe()
