"""Every topic's relative name and type."""

from typing import NamedTuple

NAMESPACE = "/rtpose"


class Topic(NamedTuple):
    name: str
    typename: str
    latched: bool = False


INFO = Topic("radar/info", "rtpose_msgs/msg/RadarInfo", latched=True)
ADC = Topic("radar/adc", "rtpose_msgs/msg/RadarAdc")
DETECTIONS = Topic("radar/detections", "rtpose_msgs/msg/RadarDetections")
STAMP = Topic("radar/stamp", "std_msgs/msg/Header")
TENSOR = Topic("radar/tensor", "rtpose_msgs/msg/RadarTensor")
SPARSE_TENSOR = Topic("radar/sparse_tensor", "rtpose_msgs/msg/RadarSparseTensor")
POINTS = Topic("radar/points", "sensor_msgs/msg/PointCloud2")
HEATMAP = Topic("radar/heatmap", "sensor_msgs/msg/Image")
LIDAR = Topic("lidar/points", "sensor_msgs/msg/PointCloud2")
SKELETONS = Topic("skeletons", "rtpose_msgs/msg/SkeletonArray")
SKELETON_MARKERS = Topic("skeletons/markers", "visualization_msgs/msg/MarkerArray")
LABELS = Topic("labels", "rtpose_msgs/msg/SkeletonArray")
LABEL_MARKERS = Topic("labels/markers", "visualization_msgs/msg/MarkerArray")
READY = Topic("ready", "std_msgs/msg/String")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")


def image(side: str) -> Topic:
    return Topic(f"camera/{side}/image_raw", "sensor_msgs/msg/Image")


def compressed_image(side: str) -> Topic:
    return Topic(f"camera/{side}/image_raw/compressed", "sensor_msgs/msg/CompressedImage")


def camera_info(side: str) -> Topic:
    return Topic(f"camera/{side}/camera_info", "sensor_msgs/msg/CameraInfo")


def overlay(side: str) -> Topic:
    return Topic(f"camera/{side}/image_overlay", "sensor_msgs/msg/Image")


SIDES = ("left", "right")
OF_SENSOR = {"lidar": (LIDAR,)} | {side: (image(side), compressed_image(side), camera_info(side)) for side in SIDES}
SENSORS = tuple(topic for group in OF_SENSOR.values() for topic in group)
"""Everything that a rig publishes beside the radar."""
