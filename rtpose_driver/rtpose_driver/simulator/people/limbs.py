"""The two sides of a body, and the joints that come in pairs. Each pair is indexed by the side."""

from rtpose_core.people.skeleton import Joint

LEFT, RIGHT = 0, 1
SIDES = (LEFT, RIGHT)
OUTWARD = (1, -1)
"""For each side, the sign of y that points away from the body."""

HIPS = [Joint.LEFT_HIP, Joint.RIGHT_HIP]
KNEES = [Joint.LEFT_KNEE, Joint.RIGHT_KNEE]
ANKLES = [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]
SHOULDERS = [Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]
ELBOWS = [Joint.LEFT_ELBOW, Joint.RIGHT_ELBOW]
WRISTS = [Joint.LEFT_WRIST, Joint.RIGHT_WRIST]
