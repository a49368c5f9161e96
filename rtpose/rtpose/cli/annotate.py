"""The command `annotate`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from rtpose.cli import options

Keypoints = Annotated[
    Path | None, Option(metavar="FILE", help="COCO results, with radar frames as image_id. They replace the detector.")
]
DETECTOR_PANEL = "The 2D detector, when no keypoints are given"


@options.with_radar
def annotate(
    bag: options.Bag,
    radar: options.Radar,
    out: Annotated[Path | None, Option(help="The .jsonl file. Default: BAG.labels.jsonl, which training uses.")] = None,
    left_keypoints: Keypoints = None,
    right_keypoints: Keypoints = None,
    person_model: Annotated[
        str | None, Option(help="A Hugging Face name or a folder. Default: RT-DETR.", rich_help_panel=DETECTOR_PANEL)
    ] = None,
    pose_model: Annotated[
        str | None,
        Option(help="The same, or BlazePose's .tflite file. Default: ViTPose.", rich_help_panel=DETECTOR_PANEL),
    ] = None,
    device: options.Device = "auto",
    force: Annotated[bool, Option("--force", help="Replace the labels, but for frames corrected in review.")] = False,
) -> None:
    """Label a recording from its LiDAR and cameras."""
    from rtpose.install.extras import require

    keypoint_files = options.given(left=left_keypoints, right=right_keypoints)
    if not keypoint_files:
        require("keypoints", "transformers")
    # The lifting spreads its small matrices over the cores itself, and BLAS's own threads would spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from rtpose.workflows.annotate import run_annotation

    detector_options = options.given(person_model=person_model, pose_model=pose_model, device=device)
    run_annotation(radar.spec(bag), keypoint_files, detector_options, out, force=force)
