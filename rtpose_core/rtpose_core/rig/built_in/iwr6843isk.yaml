# TI's IWR6843ISK on a DCA1000 capture card.
# `rtpose rig rtpose` explains each key, and has sections for a LiDAR and cameras to copy.
# `rtpose rig iwr6843isk --profile FILE.cfg` prints this file with your own chirp.
version: 1

radar:
  # A capture's own profile replaces this section. The built-in rig's is an example, for simulation.
  chirp:
    start_frequency_hz: 60.0e+9
    slope_hz_per_s: 65.0e+12
    sample_rate_hz: 5.0e+6
    samples: 256
    idle_time_s: 60.0e-6
    adc_start_time_s: 6.0e-6
    ramp_end_time_s: 60.0e-6
    loops: 64
    tx_order: [1, 3, 2]
    frame_period_s: 0.1
  antennas:
    design_frequency_hz: 60.0e+9
    tx: [[0, 1], [2, 0], [4, 1]]
    rx: [[0, 0], [1, 0], [2, 0], [3, 0]]
    upside_down: false
    max_azimuth_rad: 1.05
    max_elevation_rad: 0.70
  mount:
    xyz_m: [0.0, 0.0, 1.09]
    rpy_rad: [0.0, 0.0, 0.0]

dca1000:
  lanes: 2
  sample_order: null              # the profile says; else iq (mmWave Studio's default) or qi (the SDK demo's)
