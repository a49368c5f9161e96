"""The live graph, recording sensors, info, TF and labels into bag:=FOLDER."""

from launch import LaunchDescription

from rtpose.nodes.launching import BagArgument, graph_description


def generate_launch_description() -> LaunchDescription:
    return graph_description(BagArgument("record", "The bag folder to write"))
