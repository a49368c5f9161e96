"""The live graph and RViz. With no arguments it simulates one person on the paper's rig."""

from launch import LaunchDescription

from rtpose.nodes.launching import graph_description


def generate_launch_description() -> LaunchDescription:
    return graph_description()
