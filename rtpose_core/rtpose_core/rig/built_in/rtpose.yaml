# The rig of the RT-Pose paper: TI's four-chip cascade board, a Livox and two cameras.
# Edit a copy and pass it as --rig FILE. Units are SI. Every resolution and limit is derived from these values.
# A mount is a pose in the base frame: origin on the floor under the radar, x forward, y left, z up.
# Channel calibration suits one board only, so it is not here. `rtpose calibrate channels` adds yours to a copy.
version: 1

radar:
  # A TI capture folder's own *.mmwave.json replaces this section.
  chirp:
    start_frequency_hz: 77.0e+9
    slope_hz_per_s: 64.985e+12
    sample_rate_hz: 5.0e+6
    samples: 256                  # complex samples in a chirp
    idle_time_s: 5.0e-6
    adc_start_time_s: 5.0e-6
    ramp_end_time_s: 60.0e-6
    loops: 64                     # in a loop, each transmitter of tx_order sends one chirp
    tx_order: [12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]
    frame_period_s: 0.1
  antennas:
    # [azimuth, elevation] in half wavelengths at this frequency. Azimuth counts to the left, elevation downward.
    design_frequency_hz: 76.8e+9
    tx: [[11, 6], [10, 4], [9, 1], [32, 0], [28, 0], [24, 0], [20, 0], [16, 0], [12, 0], [8, 0], [4, 0], [0, 0]]
    rx: [[11, 0], [12, 0], [13, 0], [14, 0], [50, 0], [51, 0], [52, 0], [53, 0],
         [46, 0], [47, 0], [48, 0], [49, 0], [0, 0], [1, 0], [2, 0], [3, 0]]
    upside_down: false            # true if left comes out as right, and high as low
    max_azimuth_rad: 1.22         # the field of view, to each side; nothing is reported beyond it
    max_elevation_rad: 0.70
  mount:
    xyz_m: [0.0, 0.0, 1.09]
    rpy_rad: [0.0, 0.0, 0.0]

# The sections below are optional. The paper publishes only the image size and the left camera's place;
# the other values are typical ones, good for simulation. Measure your own for a real rig.
lidar:
  mount:
    xyz_m: [0.0, 0.0, 0.94]
    rpy_rad: [0.0, 0.0, 0.0]
  topic: null                     # where its own driver publishes, such as /livox/lidar; cameras take one too
  offset_s: 0.0                   # added to that driver's stamps; `rtpose calibrate clock` measures it
  points_per_s: 240000            # these three are for the simulator
  horizontal_fov_rad: 1.426
  vertical_fov_rad: 0.438

cameras:
  left:
    mount:
      xyz_m: [0.0, 0.3048, 1.09]
      rpy_rad: [0.0, 0.0, 0.0]    # all zero looks along x
    width_px: 1440
    height_px: 1080
    focal_px: [800.0, 800.0]
    centre_px: [719.5, 539.5]
    distortion: [0.0, 0.0, 0.0, 0.0, 0.0]   # k1, k2, p1, p2, k3
  right:
    mount:
      xyz_m: [0.0, -0.3048, 1.09]
      rpy_rad: [0.0, 0.0, 0.0]
    width_px: 1440
    height_px: 1080
    focal_px: [800.0, 800.0]
    centre_px: [719.5, 539.5]
    distortion: [0.0, 0.0, 0.0, 0.0, 0.0]
