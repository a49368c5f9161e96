"""The network of the model `general`, which reads the points of any radar.

    frames ── steps ── weighed points ── candidates ── features ─┬─ finder ── is it a person?
                                                                 └─ poser ─── joints, sigma, velocity

`observer.py` joins the stages up to the features. They have no weights, and training and inference share them.
`network.py` is written once, over the operations of `backend.py`: torch trains it, and NumPy's arrays run it.

The kernels here write into arrays that they are given, and call few others. That keeps a first run's compiling short.

The finder compares each candidate with its heaviest rivals: a ghost is farther and weaker than the person who casts
it, and moves in time with them. The poser guesses a rough pose, and then looks at the points around each joint.

This is not HRRadarPose, because a grid over the whole room spends most of its work on empty floor. On two cores, that
leaves too little for learning poses.
"""
