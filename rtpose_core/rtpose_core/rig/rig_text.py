"""A changed rig as the text of a rig file, keeping the comments and order of the file that it came from."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from rtpose_core.rig.rig import Rig, load_rig, rig_path
from rtpose_core.schema import read_text

DIGITS = 15


def rig_text(original: str | Path, changed: Rig) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 120
    yaml.representer.add_representer(float, _shortest)
    rig = load_rig(original)
    document = yaml.load(read_text(rig_path(original)))
    _update(document, rig.model_dump(), changed.model_dump())
    yaml.dump(document, text)
    return text.getvalue()


def _shortest(representer: Any, value: float) -> Any:
    rounded = float(f"{value:.{DIGITS}g}")
    text = min(repr(rounded), np.format_float_scientific(rounded, trim="0", exp_digits=1), key=len)
    return representer.represent_scalar("tag:yaml.org,2002:float", text)


def _update(document: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key, value in new.items():
        if value == old[key]:
            continue
        if isinstance(value, dict) and document.get(key):
            # A copy, since the file may share this section between two sensors.
            document[key] = document[key].copy()
            _update(document[key], old[key], value)
        else:
            document[key] = _written(value)


def _written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _written(part) for key, part in value.items()}
    if isinstance(value, tuple):
        sequence = CommentedSeq(map(_written, value))
        if not (value and isinstance(value[0], tuple)):
            sequence.fa.set_flow_style()
        return sequence
    return value
