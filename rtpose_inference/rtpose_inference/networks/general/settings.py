"""The settings of the model `general`."""

from rtpose_core.schema import Frozen
from rtpose_inference.settings import Width


class GeneralSettings(Frozen):
    """The number of channels in the layers of each of its two networks."""

    finder_width: Width = 96
    poser_width: Width = 256
