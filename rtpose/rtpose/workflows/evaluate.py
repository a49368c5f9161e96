"""`evaluate` from start to end: it scores a model, prints the result, and may plot it."""

import json
from pathlib import Path
from typing import NamedTuple

from rtpose_core.files.outputs import check_file_output
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.evaluate import Scorer, evaluate, sequences_for
from rtpose_inference.evaluation.results import SplitPart
from rtpose_inference.models.card import check_threshold, model_path, read_any_card
from rtpose_viz.reports.evaluation_text import tables

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


class EvaluationOptions(NamedTuple):
    """The options of `evaluate`, as the user gave them."""

    model: str
    as_json: bool
    plots: Path | None
    paper_protocol: bool
    held_out: bool
    split: str
    threshold: float | None
    device: str
    cluster: str | None
    force: bool


def run_evaluation(specs: list[SourceSpec], options: EvaluationOptions) -> None:
    """The options and the plots' path are checked before anything is scored."""
    check_threshold(options.threshold)
    if options.plots:
        input_files = [model_path(options.model), *(path for spec in specs for path in spec.inputs())]
        check_file_output(options.plots, force=options.force, inputs=input_files, suffixes=PLOT_SUFFIXES)
    sequences, frames = sequences_for(read_any_card(options.model), specs)
    scorer = Scorer(
        options.model,
        options.device,
        threshold=options.threshold,
        paper_protocol=options.paper_protocol,
        held_out=options.held_out,
        part=SplitPart(options.split),
    )
    evaluation = evaluate(scorer, sequences, frames, options.cluster)
    print(json.dumps(evaluation.as_json(), indent=2) if options.as_json else tables(evaluation))
    if options.plots:
        from rtpose_viz.reports.evaluation_plots import write_plots  # matplotlib is slow to import

        write_plots(options.plots, evaluation)
