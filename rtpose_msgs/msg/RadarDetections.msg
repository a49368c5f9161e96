# One frame of a radar that finds its points itself. It takes the place of RadarAdc.
std_msgs/Header header
uint64 frame                      # counts radar frames; a jump means that frames were lost
bool complete                     # false when points are missing; such frames are not processed
float32[] points                  # five numbers a point: x, y, z (m), velocity (m/s, positive when receding), SNR (dB)
