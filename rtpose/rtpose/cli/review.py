"""The command `review`."""

import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rtpose.cli import options


@options.with_radar
def review(
    bag: Annotated[str, Argument(metavar="BAG", help="A recording, or any other stored source.")],
    radar: options.Radar,
    labels: Annotated[Path | None, Option(help="The label file to correct. Default: BAG.labels.jsonl.")] = None,
    guesses: Annotated[
        Path | None, Option(help="A .jsonl file from `infer`, to start from in unlabelled frames.")
    ] = None,
    port: Annotated[int | None, Option(min=0, max=65_535, help="Default: the first free one from 8080.")] = None,
) -> None:
    """Correct a recording's labels in a browser. Each edit is saved at once."""
    from rtpose.workflows.annotate import label_store, open_recording
    from rtpose_core.graph.parameters import DEFAULT_VIEW_PORT
    from rtpose_core.progress import note
    from rtpose_viz.pages.review.page import ReviewPage
    from rtpose_viz.pages.review.parts import unlabelled_notice

    spec = radar.spec(bag)
    recording = open_recording(spec)
    store = label_store(spec.location, labels, recording)
    store.check_writable()
    if guesses:
        store.add_guesses(guesses)
    if not store.labels:
        note(unlabelled_notice(recording))
    page = ReviewPage(recording, store, DEFAULT_VIEW_PORT if port is None else port)
    try:
        note(f"Open {page.address} and press Ctrl-C here when you are done.")
        threading.Event().wait()
    except KeyboardInterrupt:
        page.close()
