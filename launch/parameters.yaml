# The parameters of every rtpose node, at their defaults. Copy this file, change what you need, and pass it as
# params:=FILE or --params FILE. Each node takes its own parameters from it. Launch arguments and command-line
# options take precedence over it.
/**:
  ros__parameters:
    # What the rig node plays. An empty string means that none is given.
    source: sim                   # or a recording, dca1000://ADDRESS, serial://PORT, topic://NAME
    rig: ""                       # a built-in name, or a rig file
    calibration: ""               # a TI calibration .mat file, or none; default: the rig file's
    profile: ""                   # the board's .cfg or *.mmwave.json
    height: ""                    # the radar's metres above the floor; it replaces that of a rig or a profile
    tilt: ""                      # the degrees that it looks down, likewise
    points_topic: ""              # the radar's topic, in a bag that has several

    # A live radar. If the rig file names the topics of a LiDAR or cameras, the sync node joins them to it.
    follow: false                 # read a cascade capture while the board is still writing it
    serial_port: ""               # to send the profile to, and start the radar

    # The simulated scene.
    seconds: 10.0                 # then it loops
    people: 1
    action: ""                    # one that `rtpose simulate --help` lists, or a mix: "walk,wave"
    motion: ""                    # a BVH file, or joint arrays
    drive: ""                     # the rig drives to and fro: "0.5,0,0.2" is forward and left in m/s, and turning in rad/s
    seed: 0

    # Playback.
    rate: 1.0
    loop: false
    start: 0.0                    # seconds to skip
    duration: 0.0                 # wall seconds from the first frame; 0 runs to the end
    publish_clock: false
    wait_for_subscribers: 0       # on the radar's frames, stamps and tensors together, before the first frame
    wait_for_nodes: ""            # for `ros2 run`: "tensor,pose". Launch and bringup add the nodes of their own plan

    # Processing.
    model: ""                     # a model file, general or demo; empty is general
    grid: ""                      # used when no model runs: full, crop, upstream, realtime, room, cloud or a grid file
    threshold: ""                 # the score that makes a person, from 0 to 1; default: the model's
    device: auto                  # cpu, cuda or cuda:N

    # For the rest of a robot. The first two, and the threshold, can also be set while the pose node runs.
    target_frame: ""              # of the people topics: base_link, odom, map; default: the radar's
    transform_timeout: 0.5        # the seconds that people may wait for their transform
    odometry_topic: ""            # the robot's nav_msgs/Odometry, such as /odom; it helps general, and is recorded
    publish_humans: false         # REP-155: /humans/bodies/tracked, and each body's frames on /tf
    autostart: true               # false leaves the pose node unconfigured, for a lifecycle manager

    # More than one host. Give each the same file, and its own share of the graph.
    nodes: ""                     # from rig, tensor, pose, sync, recorder, overlay: "tensor,pose"; default: all

    # Outputs.
    overlay: false                # draw the skeletons on both camera images
    view: false                   # serve the scene to a browser on this machine; one-process graph only
    view_port: 8080
    record: ""                    # a bag folder
    record_estimates: false       # also record skeletons and the people topics
    record_tf: false              # also record the robot's TF; a target_frame outside the rig does so too
    report: ""                    # a JSON file; one-process graph only
    force: false                  # replace them if they exist

    # Frames.
    publish_tf: true              # false if the robot's own TF places the radar
    base_frame: base_link
    radar_frame: radar
    lidar_frame: lidar
    left_camera_frame: camera_left_optical
    right_camera_frame: camera_right_optical
