"""Whether a run needs room for large messages. That must be known before ROS is loaded, and so before the plan."""

from pathlib import Path

from rtpose_core.graph.parameters import ParameterValues
from rtpose_driver.sources.live import serial_port


def has_only_small_messages(values: ParameterValues) -> bool:
    """A serial radar sends a few kB a frame. A rig file may add cameras, and another grid or model has voxels."""
    is_serial = str(values["source"]).startswith(serial_port.SCHEME)
    has_rig_file = Path(str(values["rig"])).is_file()
    return is_serial and not (has_rig_file or values["grid"] or values["model"])
