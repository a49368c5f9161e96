# One tracked person, in the frame of the PersonArray's header.
uint8 STANDING=1                  # also walking, and bending over
uint8 SITTING=2                   # also squatting and kneeling
uint8 LYING=3

uint32 id                         # stays with the person from frame to frame
float32 score                     # 0 to 1
geometry_msgs/Pose pose           # the pelvis; z is up, and x is the level direction that the body faces
geometry_msgs/Vector3 velocity    # of the pelvis, m/s
uint8 posture
geometry_msgs/Point[15] joints    # metres; the constants of Skeleton index them
float32[15] sigma                 # each joint's expected error in metres; NaN if the model does not give it
