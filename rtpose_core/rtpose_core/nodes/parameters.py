"""Declares a node's parameters to ROS, and follows those that may change while it runs."""

import sys
from collections.abc import Callable
from typing import Generic, TypeVar

import rclpy.node
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import NodeParameters, ParameterValue

Settings = TypeVar("Settings", bound=NodeParameters)

LARGEST_INTEGER = 2**63 - 1


def declare(node: rclpy.node.Node, settings: NodeParameters) -> None:
    """Each parameter gets its description and its range, which `ros2 param describe` and rqt show."""
    for name, value in settings.model_dump().items():
        node.declare_parameter(name, value, _descriptor(type(settings), name, value), ignore_override=True)


def _descriptor(parameter_class: type[NodeParameters], name: str, value: ParameterValue) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=parameter_class.model_fields[name].description, read_only=name not in parameter_class.CHANGEABLE
    )
    least, most = parameter_class.limits(name)
    if least is None:
        return descriptor
    # A range in ROS needs both its ends.
    if isinstance(value, float):
        end = sys.float_info.max if most is None else float(most)
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(least), to_value=end)]
    elif isinstance(value, int):
        end = LARGEST_INTEGER if most is None else int(most)
        descriptor.integer_range = [IntegerRange(from_value=int(least), to_value=end)]
    return descriptor


class SettingsWatch(Generic[Settings]):
    """Passes the node's settings to `on_change` whenever a parameter has been set.

    A new value is checked as it is at the start, and then by `check`, which may refuse it with an `InputError`.
    """

    def __init__(
        self,
        node: rclpy.node.Node,
        settings: Settings,
        check: Callable[[Settings], None],
        on_change: Callable[[Settings], None],
    ) -> None:
        self._settings = settings
        self._check = check
        self._on_change = on_change
        node.add_pre_set_parameters_callback(self._with_whole_numbers_as_floats)
        node.add_on_set_parameters_callback(self._verdict)
        node.add_post_set_parameters_callback(self._apply)

    def _with_whole_numbers_as_floats(self, parameters: list[Parameter]) -> list[Parameter]:
        """ROS would refuse 1 where it has 0.5."""
        converted = []
        for parameter in parameters:
            is_float = isinstance(getattr(self._settings, parameter.name, None), float)
            if is_float and parameter.type_ == Parameter.Type.INTEGER:
                converted.append(Parameter(parameter.name, value=float(parameter.value)))
            else:
                converted.append(parameter)
        return converted

    def _verdict(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            settings = self._changed_by(parameters)
            if settings != self._settings:
                self._check(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Parameter]) -> None:
        settings = self._changed_by(parameters)
        if settings != self._settings:
            self._settings = settings
            self._on_change(settings)

    def _changed_by(self, parameters: list[Parameter]) -> Settings:
        """ROS's own parameters pass through here too, and change nothing."""
        new_values = {parameter.name: parameter.value for parameter in parameters}
        return self._settings.of(self._settings.model_dump() | new_values)
