"""Frozen, validated configuration, and reading it from users' files."""

import json
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from rtpose_core.errors import InputError

MAX_CONFIG_BYTES = 2**20
BLOCK_BYTES = 2**16
MAX_YAML_VALUES = 2**18

T = TypeVar("T")


def whole_number(value: Any) -> int:
    """For fields with a choice of numbers, where pydantic would not take `'1'` for 1."""
    return _adapter(int).validate_python(value)


class Frozen(BaseModel):
    """Immutable and hashable; a misspelt key or a NaN is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    _version = field_validator("version", mode="before", check_fields=False)(whole_number)


class Foreign(BaseModel):
    """Part of another program's format. Keys that we do not read are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)


def validated(kind: type[T], value: Any, origin: object) -> T:
    """`value` as a `kind`, or an error that names `origin` and the fields at fault."""
    try:
        return _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    except ValidationError as error:
        for fault in error.errors():
            # Whatever else is wrong follows from this.
            if fault["loc"][-1:] == ("version",) and isinstance(fault["input"], int) and fault["input"] > 1:
                raise later_version(origin, fault["input"]) from None
        # Unknown keys come first, since a misspelt key is also reported as a missing one.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(f"{origin}: " + "; ".join(map(_described, faults[:3]))) from None


def later_version(origin: object, version: int) -> InputError:
    return InputError(f"{origin} has format version {version}, which is newer than this program; update rtpose")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _described(fault: Any) -> str:
    field = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"unknown key {field}"
    text = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "model_type":  # pydantic would name our class
        text = "it is empty" if fault["input"] is None else "it should hold keys and values"
    if isinstance(fault["input"], str | int | float):
        text += f" (found {fault['input']!r:.40})"
    return f"{field}: {text}" if field else text


def read_limited(path: Path, limit: int = MAX_CONFIG_BYTES) -> bytes:
    if (size := path.stat().st_size) > limit:
        raise InputError(f"{path} is {size:,} bytes; the limit for this kind of file is {limit:,}")
    with path.open("rb") as file:
        # A pipe or a device tells no size, and may never end.
        blocks = islice(iter(lambda: file.read(BLOCK_BYTES), b""), limit // BLOCK_BYTES + 1)
        data = file.read(size) if size else b"".join(blocks)
    if len(data) > limit:
        raise InputError(f"{path} holds more than the limit of {limit:,} bytes for this kind of file")
    return data


def decoded(data: bytes) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark. Other encodings differ only in comments and names."""
    return data.decode(json.detect_encoding(data), "replace")


def read_text(path: Path, limit: int = MAX_CONFIG_BYTES) -> str:
    """Text that is pasted from a web page brings spaces that do not break."""
    return decoded(read_limited(path, limit)).replace("\N{NO-BREAK SPACE}", " ")


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, origin: object) -> Any:
    yaml = YAML(typ="safe", pure=True)
    try:
        if (root := yaml.compose(text)) is None:
            return None
        _check_expansion(root)
        return yaml.constructor.construct_document(root)
    # Beside its own error, ruamel raises built-in ones on odd tags, keys and directives.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError, RecursionError) as error:
        reason = " ".join(str(error).split("To suppress")[0].replace('in "<unicode string>", ', "in ").split())
        hint = "; indent with spaces, not tabs" if r"'\t'" in reason else ""
        raise InputError(f"{origin} is not valid YAML: {reason or 'an ordered map repeats a key'}{hint}") from None


def _check_expansion(root: Any) -> None:
    """With aliases of aliases, a few lines can stand for billions of values, or for themselves."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, MappingNode):
            nodes += [part for pair in node.value for part in pair]
        elif isinstance(node, SequenceNode):
            nodes += node.value
        if len(nodes) > MAX_YAML_VALUES:
            raise ValueError(f"with its aliases written out, it has more than the limit of {MAX_YAML_VALUES:,} values")


def parse_json(text: str, origin: object) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                raise ValueError(f"the key {key} has two values")
    return found


def read_json(path: Path, limit: int = MAX_CONFIG_BYTES) -> Any:
    return parse_json(read_text(path, limit), path)
