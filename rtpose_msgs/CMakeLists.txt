cmake_minimum_required(VERSION 3.20)
project(rtpose_msgs)
include(ros_wheels.cmake)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Person.msg
  msg/PersonArray.msg
  msg/RadarAdc.msg
  msg/RadarDetections.msg
  msg/RadarInfo.msg
  msg/RadarSparseTensor.msg
  msg/RadarTensor.msg
  msg/Skeleton.msg
  msg/SkeletonArray.msg
  DEPENDENCIES geometry_msgs std_msgs
)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
