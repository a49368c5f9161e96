<?xml version="1.0"?>
<package format="3">
  <name>rtpose_inference</name>
  <version>0.1.0</version>
  <description>HRRadarPose, its training and its metrics; the pose node.</description>
  <maintainer email="maintainers@rtpose.example">rtpose maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rtpose_core</exec_depend>
  <exec_depend>rtpose_dataset</exec_depend>
  <exec_depend>rtpose_driver</exec_depend>
  <exec_depend>rtpose_msgs</exec_depend>
  <exec_depend>rtpose_processing</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- What Ubuntu 24.04 lacks, or has too old, comes from pip: the root pyproject.toml lists it. -->
  <exec_depend>python3-numpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
