"""Base classes for validated settings, and validation errors that users can read."""

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator
from pydantic_core import ErrorDetails

from rtpose_core.errors import InputError

MAX_FAULTS_SHOWN = 3

T = TypeVar("T")


def whole_number(value: object) -> int:
    """A validator for a field whose type is a `Literal` of numbers, where pydantic would not take `'1'` for 1."""
    return _adapter(int).validate_python(value)


class Frozen(BaseModel):
    """The base of our own settings and formats. It is immutable and hashable, and refuses unknown keys and NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    _version = field_validator("version", mode="before", check_fields=False)(whole_number)


class Foreign(BaseModel):
    """The base of a part of another program's format. Keys that we do not read are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)


def validated(kind: type[T], value: object, origin: object) -> T:
    """`value` as a `kind`, or an `InputError` that names `origin` and the fields at fault."""
    try:
        return _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        faults = error.errors()
    for fault in faults:
        # A file of a later version may differ in any way, so its other faults would only mislead.
        is_about_version = fault["loc"][-1:] == ("version",)
        if is_about_version and isinstance(fault["input"], int) and fault["input"] > 1:
            raise later_version(origin, fault["input"])
    # Unknown keys come first, since a misspelt key is also reported as a missing one.
    faults.sort(key=lambda fault: fault["type"] != "extra_forbidden")
    descriptions = [_described(fault) for fault in faults[:MAX_FAULTS_SHOWN]]
    raise InputError(f"{origin}: {'; '.join(descriptions)}")


def later_version(origin: object, version: int) -> InputError:
    """The error for a file or message that a later rtpose wrote."""
    return InputError(f"{origin} has format version {version}, which is newer than this program; update rtpose")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _described(fault: ErrorDetails) -> str:
    field = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        return f"unknown key {field}"
    text = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "model_type":  # pydantic's own text would name our class
        text = "it is empty" if fault["input"] is None else "it should hold keys and values"
    if isinstance(fault["input"], str | int | float):
        text += f" (found {fault['input']!r:.40})"
    return f"{field}: {text}" if field else text
