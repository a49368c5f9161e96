"""Reading users' text, YAML and JSON files, within limits of size."""

import json
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from rtpose_core.errors import InputError

MAX_CONFIG_BYTES = 2**20
BLOCK_BYTES = 2**16
MAX_YAML_VALUES = 2**18


def read_limited(path: Path, limit: int = MAX_CONFIG_BYTES) -> bytes:
    """The whole file, or an `InputError` if it has more than `limit` bytes."""
    size = path.stat().st_size
    if size > limit:
        raise InputError(f"{path} is {size:,} bytes; the limit for this kind of file is {limit:,}")
    with path.open("rb") as file:
        if size > 0:
            return file.read(size)
        # A pipe or a device has the size 0, and may never end.
        data = bytearray()
        while block := file.read(BLOCK_BYTES):
            data += block
            if len(data) > limit:
                raise InputError(f"{path} holds more than the limit of {limit:,} bytes for this kind of file")
        return bytes(data)


def decoded(data: bytes) -> str:
    """UTF-8 or UTF-16 as text, with or without a byte-order mark.

    Bytes of other encodings are replaced. That is harmless, since they occur only in comments and names.
    """
    return data.decode(json.detect_encoding(data), "replace")


def read_text(path: Path, limit: int = MAX_CONFIG_BYTES) -> str:
    """A file's text. No-break spaces, which come with text that is pasted from a web page, become plain ones."""
    return decoded(read_limited(path, limit)).replace("\N{NO-BREAK SPACE}", " ")


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, origin: object) -> Any:
    """The text as plain lists, dictionaries and values. `origin` names it in errors."""
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        _check_expanded_size(root)
        return yaml.constructor.construct_document(root)
    # Beside its own error, ruamel raises built-in ones on odd tags, keys and directives.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError, RecursionError) as error:
        raise InputError(f"{origin} is not valid YAML: {_yaml_reason(error)}") from None


def _yaml_reason(error: Exception) -> str:
    """ruamel's message on one line, without the parts that are meant for programmers."""
    text = str(error).split("To suppress")[0].replace('in "<unicode string>", ', "in ")
    reason = " ".join(text.split())
    if not reason:  # ruamel finds this with a bare assertion
        return "an ordered map repeats a key"
    if r"'\t'" in reason:
        return f"{reason}; indent with spaces, not tabs"
    return reason


def _check_expanded_size(root: Node) -> None:
    """With aliases of aliases, a few lines can stand for billions of values, or for themselves."""
    nodes = [root]
    for node in nodes:  # the list grows as the loop finds children
        if isinstance(node, MappingNode):
            for key, value in node.value:
                nodes += [key, value]
        elif isinstance(node, SequenceNode):
            nodes += node.value
        if len(nodes) > MAX_YAML_VALUES:
            raise ValueError(f"with its aliases written out, it has more than the limit of {MAX_YAML_VALUES:,} values")


def read_json(path: Path, limit: int = MAX_CONFIG_BYTES) -> Any:
    return parse_json(read_text(path, limit), path)


def parse_json(text: str, origin: object) -> Any:
    """The text as plain lists, dictionaries and values. `origin` names it in errors."""
    try:
        return json.loads(text, object_pairs_hook=_dict_without_conflicts)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON: {error}") from None


def _dict_without_conflicts(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A key may be repeated only with the same value. The json module alone would keep the last one in silence."""
    values = dict(pairs)
    if len(values) < len(pairs):
        for key, value in pairs:
            # The first test is for NaN, which is not equal to itself.
            if value is not values[key] and value != values[key]:
                raise ValueError(f"the key {key} has two values")
    return values
