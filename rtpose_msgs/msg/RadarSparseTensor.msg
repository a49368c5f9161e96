# The entries of a RadarTensor that are not zero. The header is that of the radar frame it came from.
std_msgs/Header header
uint64 frame
string grid                       # the grid and its recipe, with the velocities, as JSON in the form of a grid file
float64[16] radar_to_grid         # row-major; takes points from the header's frame to the grid's
int32[] where                     # each entry's flat index in (Doppler, z, y, x), in C order
uint8[] values                    # little-endian float16, one for each entry
uint8[] points                    # 256 rows of float16 x, y, z (m, in the grid's frame), velocity (m/s), SNR (dB):
                                  # the strongest points, then zeros. On the grid `cloud`: up to 4096 rows of float32,
                                  # with coherence as a sixth column
