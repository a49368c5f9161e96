"""`evaluate` from start to end: it scores one model or several, prints the result, and may plot it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rtpose.workflows.model_names import short_names
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import check_file_output
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.evaluate import Scorer, evaluate, sequences_for
from rtpose_inference.evaluation.results import Evaluation, SplitPart
from rtpose_inference.models.card import check_threshold, model_path, read_any_card
from rtpose_viz.reports.evaluation_text import report

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


class EvaluationOptions(NamedTuple):
    """The options of `evaluate`, as the user gave them."""

    models: list[str]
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
    """The options, the plots' path and every model's inputs are checked before anything is scored."""
    check_threshold(options.threshold)
    for model in options.models:
        if options.models.count(model) > 1:
            raise InputError(f"--model {model} is given twice; name each model once")
    if options.plots:
        input_files = [*map(model_path, options.models), *(path for spec in specs for path in spec.inputs())]
        check_file_output(options.plots, force=options.force, inputs=input_files, suffixes=PLOT_SUFFIXES)
    inputs = [sequences_for(read_any_card(model), specs) for model in options.models]

    evaluations = []
    for model, (sequences, frames) in zip(options.models, inputs, strict=True):
        scorer = Scorer(
            model,
            options.device,
            threshold=options.threshold,
            paper_protocol=options.paper_protocol,
            held_out=options.held_out,
            part=SplitPart(options.split),
        )
        evaluations.append(evaluate(scorer, sequences, frames, options.cluster))
    if options.held_out:
        evaluations = _on_shared_sequences(evaluations)

    by_name = dict(zip(short_names(options.models), evaluations, strict=True))
    print(json.dumps(_as_json(options.models, evaluations), indent=2) if options.as_json else report(by_name))
    if options.plots:
        from rtpose_viz.reports.evaluation_plots import write_plots  # matplotlib is slow to import

        write_plots(options.plots, by_name)


def _on_shared_sequences(evaluations: Sequence[Evaluation]) -> list[Evaluation]:
    """Each model has left out its own training data. To be compared, all must leave out the same."""
    shared = set.intersection(*({info.fingerprint for info, _ in each.outcomes} for each in evaluations))
    if not shared:
        raise InputError("--held-out leaves nothing to compare: each sequence was trained on by one of these models")
    return [
        replace(each, outcomes=[(info, tallies) for info, tallies in each.outcomes if info.fingerprint in shared])
        for each in evaluations
    ]


def _as_json(models: Sequence[str], evaluations: Sequence[Evaluation]) -> dict[str, object]:
    """One model's document, or for several a list of such documents under the key "models"."""
    documents = [each.as_json() | {"model": model} for model, each in zip(models, evaluations, strict=True)]
    return documents[0] if len(documents) == 1 else {"version": 1, "models": documents}
