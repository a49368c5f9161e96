<?xml version="1.0"?>
<package format="3">
  <name>rtpose_core</name>
  <version>0.1.0</version>
  <description>The rig description, frames, skeletons, message conversion and bags.</description>
  <maintainer email="maintainers@rtpose.example">rtpose maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rtpose_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
