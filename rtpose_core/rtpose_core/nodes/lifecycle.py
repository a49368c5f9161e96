"""ROS's lifecycle interface, for a node that can be paused."""

from collections.abc import Callable
from functools import partial

from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn


class Pausable(LifecycleNodeMixin):
    """A node that also derives from this works only while it is active. In every other state it is paused."""

    is_active = False

    def offer_lifecycle(self, *, autostart: bool) -> None:
        """Call this at the end of the node's constructor. Without `autostart`, the node stays unconfigured."""
        LifecycleNodeMixin.__init__(self)
        service = self._service_change_state
        service.callback = partial(_refusing_impossible_transitions, service.callback)
        if autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_pause(self) -> None:
        """Called when the node has stopped being active."""

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = True
        return super().on_activate(state)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pause()
        return super().on_deactivate(state)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pause()
        return super().on_shutdown(state)

    def _pause(self) -> None:
        if self.is_active:
            self.is_active = False
            self.on_pause()


def _refusing_impossible_transitions(
    change_state: Callable[[ChangeState.Request, ChangeState.Response], ChangeState.Response],
    request: ChangeState.Request,
    response: ChangeState.Response,
) -> ChangeState.Response:
    """rclpy raises if a client asks, say, to activate a node that is active. That would end the whole process."""
    try:
        return change_state(request, response)
    except rclpy_implementation.RCLError:
        return ChangeState.Response(success=False)
