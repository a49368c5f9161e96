<?xml version="1.0"?>
<package format="3">
  <name>rtpose_core</name>
  <version>0.1.0</version>
  <description>The rig description, frames, skeletons, message conversion and bags.</description>
  <maintainer email="maintainers@rtpose.example">rtpose maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rtpose_msgs</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- What Ubuntu 24.04 lacks, or has too old, comes from pip: the root pyproject.toml lists it. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
