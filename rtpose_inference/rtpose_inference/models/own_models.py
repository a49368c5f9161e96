"""Users' own models: the Python files that RTPOSE_MODELS names.

A model file only names its kind of network, so opening one never runs code that the user did not ask for.
"""

import importlib.util
import os
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType

from rtpose_core.errors import InputError

VARIABLE = "RTPOSE_MODELS"


def own_modules() -> list[ModuleType]:
    """Each file is run once, when it is first asked for."""
    names = os.environ.get(VARIABLE, "").split(os.pathsep)
    return [_imported(Path(name).resolve()) for name in names if name]


@cache
def _imported(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"rtpose_own_{path.stem}", path) if path.is_file() else None
    if spec is None or spec.loader is None:
        raise InputError(f"{VARIABLE} names {path}, which is not a Python file")
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    except Exception as error:  # it is the user's program, so any error in it is bad input
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(error).__name__}: {error}") from None
    return module
