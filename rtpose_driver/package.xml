<?xml version="1.0"?>
<package format="3">
  <name>rtpose_driver</name>
  <version>0.1.0</version>
  <description>Sources of radar, LiDAR and camera frames; the rig, sync, rig_tf and recorder nodes.</description>
  <maintainer email="maintainers@rtpose.example">rtpose maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rtpose_core</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>message_filters</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>sensor_msgs_py</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>tf_transformations</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
