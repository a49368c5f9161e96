# One person. The constants index joints.
uint8 PELVIS=0
uint8 RIGHT_HIP=1
uint8 RIGHT_KNEE=2
uint8 RIGHT_ANKLE=3
uint8 LEFT_HIP=4
uint8 LEFT_KNEE=5
uint8 LEFT_ANKLE=6
uint8 THORAX=7
uint8 HEAD=8
uint8 LEFT_SHOULDER=9
uint8 LEFT_ELBOW=10
uint8 LEFT_WRIST=11
uint8 RIGHT_SHOULDER=12
uint8 RIGHT_ELBOW=13
uint8 RIGHT_WRIST=14

uint32 id                         # stays with the person from frame to frame
float32 score                     # 0 to 1
geometry_msgs/Point[15] joints    # metres
