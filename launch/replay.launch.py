"""The live graph on bag:=PATH, with /clock following the bag. rate, loop and start steer playback."""

from launch import LaunchDescription

from rtpose.nodes.launching import BagArgument, graph_description


def generate_launch_description() -> LaunchDescription:
    return graph_description(BagArgument("source", "The bag to play: a folder or one file"), {"publish_clock": "true"})
