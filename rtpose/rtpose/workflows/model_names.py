"""What models are called in pictures and tables."""

from collections.abc import Sequence
from pathlib import Path

from rtpose_core.errors import printable
from rtpose_inference.models.card import MODEL_FILE


def short_names(models: Sequence[str]) -> list[str]:
    """The name of each model's file or run, with only as many of its folders as tell the models apart."""
    paths = [_without_file_type(Path(model)) for model in models]
    for count in range(1, max(len(path.parts) for path in paths) + 1):
        names = [printable(str(Path(*path.parts[-count:]))) for path in paths]
        if len(set(names)) == len(names):
            return names
    return [printable(model) for model in models]


def _without_file_type(path: Path) -> Path:
    if path.name == MODEL_FILE and path.parent.name:
        return path.parent
    return path.with_suffix("") if path.suffix == Path(MODEL_FILE).suffix else path
