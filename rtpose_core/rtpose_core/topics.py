"""The name and type of every topic. Launch files import this module, so it uses only the standard library."""

from typing import NamedTuple

NAMESPACE = "/rtpose"


class Topic(NamedTuple):
    """A name without a leading slash is relative to the nodes' namespace."""

    name: str
    typename: str
    latched: bool = False
    """Whether a subscriber that comes late still gets the last message."""

    @property
    def package(self) -> str:
        """The ROS package that defines its type."""
        return self.typename.partition("/")[0]

    def full_name(self, namespace: str = NAMESPACE) -> str:
        if self.name.startswith("/"):
            return self.name
        return f"{namespace.rstrip('/')}/{self.name}"


RIG_DESCRIPTION = Topic("rig_description", "std_msgs/msg/String", latched=True)
INFO = Topic("radar/info", "rtpose_msgs/msg/RadarInfo", latched=True)
ADC = Topic("radar/adc", "rtpose_msgs/msg/RadarAdc")
DETECTIONS = Topic("radar/detections", "rtpose_msgs/msg/RadarDetections")
STAMP = Topic("radar/stamp", "std_msgs/msg/Header")
TENSOR = Topic("radar/tensor", "rtpose_msgs/msg/RadarTensor")
SPARSE_TENSOR = Topic("radar/sparse_tensor", "rtpose_msgs/msg/RadarSparseTensor")
POINTS = Topic("radar/points", "sensor_msgs/msg/PointCloud2")
COLOURED_POINTS = Topic("radar/points_coloured", "sensor_msgs/msg/PointCloud2")
HEATMAP = Topic("radar/heatmap", "sensor_msgs/msg/Image")
LIDAR = Topic("lidar/points", "sensor_msgs/msg/PointCloud2")
SKELETONS = Topic("skeletons", "rtpose_msgs/msg/SkeletonArray")
SKELETON_MARKERS = Topic("skeletons/markers", "visualization_msgs/msg/MarkerArray")
PEOPLE = Topic("people", "rtpose_msgs/msg/PersonArray")
PEOPLE_POSES = Topic("people/poses", "geometry_msgs/msg/PoseArray")
PEOPLE_POINTS = Topic("people/points", "sensor_msgs/msg/PointCloud2")
PEOPLE_DETECTIONS = Topic("people/detections", "vision_msgs/msg/Detection3DArray")
TRACKED_BODIES = Topic("/humans/bodies/tracked", "hri_msgs/msg/IdsList")
LABELS = Topic("labels", "rtpose_msgs/msg/SkeletonArray")
LABEL_MARKERS = Topic("labels/markers", "visualization_msgs/msg/MarkerArray")
READY = Topic("ready", "std_msgs/msg/String")
TF = Topic("/tf", "tf2_msgs/msg/TFMessage")
TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage", latched=True)
ODOMETRY = Topic("/odom", "nav_msgs/msg/Odometry")
"""The simulator's. A robot's may have any name."""
DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")

ESTIMATES = (SKELETONS, PEOPLE, PEOPLE_POSES, PEOPLE_POINTS)
"""What a recording holds of the pose node's topics, if it is asked to."""

SIDES = ("left", "right")
"""The names of the two cameras."""


def odometry(name: str) -> Topic:
    """It is the robot's topic, so its name is never relative to the radar's namespace."""
    return ODOMETRY._replace(name="/" + name.lstrip("/"))


def image(side: str) -> Topic:
    return Topic(f"camera/{side}/image_raw", "sensor_msgs/msg/Image")


def compressed_image(side: str) -> Topic:
    return Topic(f"camera/{side}/image_raw/compressed", "sensor_msgs/msg/CompressedImage")


def camera_info(side: str) -> Topic:
    return Topic(f"camera/{side}/camera_info", "sensor_msgs/msg/CameraInfo")


def overlay(side: str) -> Topic:
    return Topic(f"camera/{side}/image_overlay", "sensor_msgs/msg/Image")


OF_SENSOR: dict[str, tuple[Topic, ...]] = {
    "lidar": (LIDAR,),
    "left": (image("left"), compressed_image("left"), camera_info("left")),
    "right": (image("right"), compressed_image("right"), camera_info("right")),
}
"""The topics of each sensor other than the radar."""
SENSORS = (*OF_SENSOR["lidar"], *OF_SENSOR["left"], *OF_SENSOR["right"])
