"""The report and the live view. Both follow each frame from the rig to its result, so they need one process.

Enter these contexts before the pipeline is connected. They then hear of a frame before its result can come.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rtpose.graph.plan import Plan
from rtpose.graph.report import LiveReport
from rtpose.nodes.pipeline import NodePipeline
from rtpose_core.files.outputs import atomic_output, check_file_output
from rtpose_core.graph.parameters import GraphParameters, number_or_none
from rtpose_core.messages.diagnostics import Loss
from rtpose_core.progress import note
from rtpose_driver.playback.feeds import source_spec
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.kinds import SIMULATOR
from rtpose_driver.sources.source import Source
from rtpose_viz.pages.live.status import RunStatus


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
def live_view(pipeline: NodePipeline, plan: Plan, report: LiveReport, port: int) -> Iterator[None]:
    """Serve the scene to a browser during the run."""
    from rtpose_viz.pages.live.page import LivePage  # most runs do without it, and so start sooner

    rig = pipeline.rig
    surroundings = Surroundings(rig.description.fixed_transforms(), rig.settings.frame_id(rig.source.radar_frame))
    page = LivePage(rig.source, surroundings, port, partial(_run_status, pipeline, plan, report))
    ending = "The run has ended."
    try:
        note(f"The live view is at {page.address}")
        # A live radar cannot wait, and the simulator never ends.
        if isinstance(rig.source, Source) and rig.settings.source != SIMULATOR:
            note(f"{rig.source.name} starts to play when a browser shows that page.")
            rig.wait_for(f"a browser to show {page.address}", page.opened)
        rig.frame_output.connect(page.add_frame)
        pipeline.connect_to_results(page.add_result)
        if pipeline.tensor:
            pipeline.tensor.view_output.connect(page.add_radar)
        if pipeline.sync:
            pipeline.sync.reading_output.connect(page.add_reading)
        yield
    except Exception as error:
        ending = f"The run has failed: {error}"
        raise
    finally:
        page.close(ending)


def _run_status(pipeline: NodePipeline, plan: Plan, report: LiveReport) -> RunStatus:
    """The page's threads call this."""
    rig = pipeline.rig
    rate_hz, latency_ms = report.recent_pace() or (None, None)
    status = RunStatus(
        period_s=rig.source.info.radar.frame_period_s / rig.settings.rate,
        rate_hz=rate_hz,
        latency_ms=latency_ms,
        frames=report.frames_in,
        lost=rig.lost_frames,
        damaged=report.incomplete,
        too_slow=sum(stage.counts().losses[Loss.TOO_SLOW] for stage in (pipeline.tensor, pipeline.pose) if stage),
        waits_for="" if rig.is_playing else rig.awaited_input(),
        has_ended=rig.finished.is_set(),
    )
    pose = pipeline.pose
    if pose is None:
        return status._replace(why_no_model=plan.why_no_model)
    if pose.why_no_model:  # it was found out only from the radar's first frames
        return status._replace(why_no_model=pose.why_no_model)
    return status._replace(
        reports_nobody=number_or_none(pose.settings.threshold) == 1,
        is_paused=not pose.is_active,
        warnings=[text for text in (pose.problem(), pose.counts().caveat) if text],
    )
