# The people in one radar frame, with that frame's stamp, in the pose node's target_frame. Empty means an empty room.
std_msgs/Header header
Person[] people
