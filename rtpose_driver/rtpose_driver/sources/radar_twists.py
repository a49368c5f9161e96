"""The radar's twist in each frame of a recording, from the odometry that the user names, as the pose node has it."""

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.frames.odometry import OdometryHistory
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.messages.odometry import read_odometry
from rtpose_core.progress import note
from rtpose_core.rig.tf_tree import TfTree
from rtpose_driver.sources.recorded_odometry import OdometryReader
from rtpose_driver.sources.source import Source


def radar_twists(source: Source, odometry_topic: str) -> dict[int, RadarTwist]:
    """By frame number. Frames for which the odometry cannot be used are left out, and the user is told why."""
    topic = topics.odometry(odometry_topic).name
    if topic not in source.odometry:
        raise InputError(source.lacks_odometry(topic))
    tree = TfTree()
    tree.set_rig(source.transforms)
    if source.recorded_tf:
        tree.add(source.recorded_tf.static_samples())
    history = OdometryHistory(tree.fixed_pose)
    reader = OdometryReader(source.odometry[topic])

    twists = {}
    faults = {}
    for number in source.complete_numbers:
        history.add(map(read_odometry, reader.read(number)))
        twist = history.twist_at(Header(int(source.stamps_ns[number]), source.radar_frame))
        if twist is None:
            faults[number] = history.fault
        else:
            twists[number] = twist
    if faults:
        last = max(faults)
        note(
            f"{source.name}: the odometry on {topic} is not used for {len(faults)} of {len(source)} frames. "
            f"For frame {last}, {faults[last]}."
        )
    return twists
