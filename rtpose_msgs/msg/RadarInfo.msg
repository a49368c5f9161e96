# Everything needed to turn RadarAdc into geometry. Latched, so that a bag describes itself.
# A radar that gives RadarDetections has format_version 2 and no samples. Only these hold for it: simulated,
# frame_period_s, which is NaN until it is measured, the mount, whose height is NaN if unknown, and max_elevation_rad,
# which is 0 if it measures none.
std_msgs/Header header
uint16 format_version             # of all rtpose messages beside this one
bool simulated

# The chirp. Transmitters take turns: a loop is one chirp from each entry of tx_order.
float64 start_frequency_hz
float64 slope_hz_per_s
float64 sample_rate_hz            # complex samples
float64 idle_time_s
float64 adc_start_time_s
float64 ramp_end_time_s
float64 frame_period_s
uint32 samples
uint32 loops
uint16[] tx_order                 # transmitter labels, from 1
float64 max_speed_mps             # derived: a faster echo wraps round the Doppler axis

# Antennas, as (azimuth, elevation) pairs in half wavelengths at the design frequency.
# Azimuth counts along +y and elevation along -z; upside_down reverses both.
float64 design_frequency_hz
int32[] tx_positions
int32[] rx_positions
bool upside_down
float64 max_azimuth_rad
float64 max_elevation_rad

# The radar's pose in the rig's base frame, whose origin is on the floor.
float64[3] mount_xyz_m
float64[3] mount_rpy_rad

# Channel errors, (transmitter label, receiver) in row-major order. Empty when the channels need no correction.
float64[] channel_phase_rad
float64[] channel_delay_s
float64 reflector_range_m         # where they were measured; 0 for the far field
