# One radar frame as the converters sampled it, uncalibrated. RadarInfo gives its meaning.
std_msgs/Header header            # the start of the frame
uint64 frame                      # counts radar frames; a jump means that frames were lost
bool complete                     # false when samples are missing; such frames are not processed
uint32[4] shape                   # loops, chirps in a loop, receivers, samples
uint8[] data                      # little-endian int16 in C order: (loop, chirp, receiver, sample, I then Q)
