"""Follows radar/info, also when a second rig comes and goes."""

from collections.abc import Callable
from typing import Any

from rtpose_core.messages import topics
from rtpose_core.messages.conversions import read_info
from rtpose_core.nodes.base import Node
from rtpose_core.rig.early_info import is_same_radar
from rtpose_core.rig.radar import AnyInfo

LOOK_EVERY_S = 0.25


class InfoWatch:
    """A frame does not say which rig sent it. So while two rigs disagree, no frame can be trusted."""

    def __init__(self, node: Node, on_info: Callable[[AnyInfo], None]) -> None:
        self._node = node
        self._on_info = on_info
        self.in_conflict = False
        self._subscribe()
        node.every(LOOK_EVERY_S, self._ask_again)

    def _subscribe(self) -> None:
        self._first: AnyInfo | None = None
        self._has_changed = False
        self._most_rigs = 0
        self._node.listen(topics.INFO, self._on_message)

    @property
    def _rigs(self) -> int:
        return self._node.inlets[topics.INFO].publishers

    def _on_message(self, message: Any) -> None:
        info = read_info(message)
        self._first = self._first or info
        self._has_changed = self._has_changed or not is_same_radar(info, self._first)
        self._most_rigs = max(self._most_rigs, self._rigs)
        self.in_conflict = self._has_changed and self._rigs > 1
        if not self.in_conflict:
            self._on_info(info)

    def _ask_again(self) -> None:
        """A latched message comes once for each subscription, and only from rigs that are still there."""
        if self._has_changed and self._rigs < max(self._most_rigs, 2):
            self._node.inlets[topics.INFO].close()
            self._subscribe()
