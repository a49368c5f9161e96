"""`review`."""

import threading
from pathlib import Path
from typing import Annotated

from typer import Option

from rtpose.cli import options
from rtpose.cli.labels import Bag


def review(
    bag: Bag,
    labels: Annotated[Path | None, Option(help="The label file to correct. Default: BAG.labels.jsonl.")] = None,
    port: Annotated[int, Option(min=0, max=65_535, help="On 127.0.0.1; the next free one is taken.")] = 8080,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
) -> None:
    """Correct a recording's labels in a browser. Each edit is saved at once."""
    options.require("view", "viser")
    from rtpose.annotation_run import label_store, open_recording
    from rtpose_core.progress import note
    from rtpose_viz.pages.review import ReviewPage

    recording = open_recording(bag, rig, calibration)
    page = ReviewPage(recording, label_store(bag, labels, recording), port)
    try:
        note(f"Open {page.address} and press Ctrl-C here when you are done.")
        threading.Event().wait()
    except KeyboardInterrupt:
        page.close()
