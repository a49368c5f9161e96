# The people in one radar frame, with that frame's header. Complete and empty means an empty room.
uint8 COMPLETE=0                  # everyone present is listed
uint8 PARTIAL=1                   # labels only: someone may be missing
uint8 REJECTED=2                  # labels only: do not train or score on this frame

std_msgs/Header header
Skeleton[] skeletons
uint8 status
