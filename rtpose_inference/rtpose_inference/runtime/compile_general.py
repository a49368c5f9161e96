"""A program that compiles the kernels of `general`, and so leaves them on disk for other processes."""

import gc

from rtpose_inference.models.card import GENERAL
from rtpose_inference.models.general_file import load_general
from rtpose_inference.runtime.general_estimator import GeneralEstimator


def main() -> None:
    gc.disable()  # the collector would take a quarter of the time, and this process is soon over
    GeneralEstimator(*load_general(GENERAL)).warm_up()
    gc.freeze()  # or it would still search everything at the exit


if __name__ == "__main__":
    main()
