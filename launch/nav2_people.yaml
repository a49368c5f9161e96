# People as obstacles for Nav2 (Jazzy). Merge these sections into your own Nav2 parameter file: the lists `plugins`,
# `polygons` and `observation_sources` replace yours, so keep your own entries in them. The other entries here are
# those of nav2_bringup's file. docs/robot.md explains the rest.
#
# The costmap gets a flat obstacle layer for people. The robot's laser clears the cells that they have left, so without
# a laser they leave trails. A voxel layer would not do, since a flat laser clears only its own height there.
# The collision monitor slows the robot to 30% within 1.5 m of anyone, and stops it when people/points falls silent.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["voxel_layer", "people_layer", "inflation_layer"]
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        max_obstacle_height: 2.5
        observation_sources: people scan
        people:
          topic: /rtpose/people/points
          data_type: PointCloud2
          sensor_frame: base_link         # the robot's; ranges would otherwise count from the origin of target_frame
          marking: true
          clearing: false
          max_obstacle_height: 2.5        # the default of 0 would discard every point
          obstacle_max_range: 5.0
          observation_persistence: 0.5    # the default would repeat the last cloud for ever if the radar fell silent
        scan:                             # a marked cell stays until a ray clears it, so the laser wipes off trails
          topic: /scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: true
          max_obstacle_height: 2.5
          raytrace_max_range: 6.0

collision_monitor:
  ros__parameters:
    polygons: ["FootprintApproach", "SlowNearPeople"]
    SlowNearPeople:
      type: circle
      radius: 1.5
      action_type: slowdown
      slowdown_ratio: 0.3
      min_points: 10
      sources_names: ["people"]
    observation_sources: ["scan", "people"]
    people:
      type: pointcloud
      topic: /rtpose/people/points
      min_height: 0.0
      max_height: 2.5
      source_timeout: 1.0                 # the robot stops if no cloud comes for this long
