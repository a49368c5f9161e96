"""The network of the model `general`, which reads the points of any radar.

    frames ── steps ── weighed points ── candidates ── features ─┬─ finder ── is it a person?
                                                                 └─ poser ─── joints, sigma, velocity

`observer.py` joins the stages up to the features. They have no weights, and training and inference share them.

The finder compares each candidate with its heaviest rivals: a ghost is farther and weaker than the person who casts
it, and moves in time with them. The poser guesses a rough pose, and then looks at the points around each joint.

This is not HRRadarPose, because a grid over the whole room spends most of its work on empty floor. On two cores, that
leaves too little for learning poses.
"""
