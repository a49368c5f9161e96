from support.accuracy_scenes import SETTLING_FRAMES, foreign_recording, scores, simulated

__all__ = ["SETTLING_FRAMES", "foreign_recording", "scores", "simulated"]
