"""The report and the live view. Both follow each frame from the rig to its result, so they need one process.

Enter these contexts before the pipeline is connected. They then hear of a frame before its result can come.
"""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rtpose.graph.report import LiveReport
from rtpose.nodes.pipeline import NodePipeline
from rtpose_core.files.outputs import atomic_output, check_file_output
from rtpose_core.graph.parameters import GraphParameters
from rtpose_core.progress import note
from rtpose_driver.playback.feeds import source_spec


def checked_report_file(parameters: GraphParameters) -> Path | None:
    """The file to write the report to, if the user wants one."""
    if not parameters.host.report:
        return None
    path = Path(parameters.host.report)
    inputs = source_spec(parameters.rig).inputs()
    check_file_output(path, force=parameters.host.force, inputs=inputs, kind=".json")
    return path


@contextmanager
def reporting(pipeline: NodePipeline, report: LiveReport, file: Path | None) -> Iterator[None]:
    """Fill in the report during the run. However the run ends, print its summary and write its file."""
    pipeline.rig.frame_output.connect(report.frame_in)
    pipeline.connect_to_results(report.frame_out)
    if pipeline.tensor:
        pipeline.tensor.withheld_output.connect(report.frame_withheld)
    try:
        yield
    finally:
        if report.frames_in > 0:
            report.lost = pipeline.rig.lost_frames
            note(report.summary())
            if file:
                with atomic_output(file) as scratch:
                    scratch.write_text(json.dumps(report.as_json(), indent=2) + "\n")


@contextmanager
def live_view(pipeline: NodePipeline, report: LiveReport, port: int) -> Iterator[None]:
    """Serve the scene to a browser during the run."""
    from rtpose_viz.pages.live import LivePage  # it needs the `view` extra

    rig = pipeline.rig
    radar_frame = rig.settings.frame_id(rig.source.radar_frame)
    page = LivePage(rig.source, rig.description.fixed_transforms(), radar_frame, port, report.recent_summary)
    with closing(page):
        note(f"The live view is at {page.address}")
        rig.frame_output.connect(page.add_frame)
        pipeline.connect_to_results(page.add_result)
        if pipeline.tensor:
            pipeline.tensor.view_output.connect(page.add_radar)
        if pipeline.sync:
            pipeline.sync.reading_output.connect(page.add_reading)
        yield
