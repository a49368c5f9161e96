"""The network of the model `general`, which reads the points of any radar.

    frames ── steps ── weighed points ── candidates ── features ─┬─ finder ── is it a person?
                                                                 └─ poser ─── joints, sigma, velocity

`observer.py` joins the stages up to the features. They have no weights, and training and inference share them.
"""
