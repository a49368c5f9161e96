"""Ways to damage a file: in its bytes, in its words, or in the values of the JSON or YAML that it holds."""

import copy
import io
import json
import re
import struct
import zipfile
from functools import cache
from random import Random
from typing import Any

from ruamel.yaml import YAML

SIZES = (0, 1, 2, 3, 7, 127, 128, 255, 256, 4096, 2**15, 2**16 - 1, 10**6, 2**27, 2**30 - 1, 2**31 - 1, 2**31, -1, -2)
REALS = (0.0, 0.5, -0.5, 1e-9, 1e-320, 1e30, -1e30, 1e308, float("inf"), float("nan"))
NUMBERS = (*SIZES, *REALS, 2**32, 2**62, 2**63, 2**64, 10**400)
VALUES: tuple[object, ...] = (None, True, "", "x", "1", "\0", "../x", "\ud800", [], [[]], [0], ["x"], {}, {"x": 0})
WORDS = (
    *map(str, NUMBERS), "", "null", "0x", "1,5", "2001-13-01", "9" * 5000, "\n", "\t", "\0", "\ufeff", "é", '"', "#",
    "{", "}", "[" * 600, "&a [*a]", "*a", "!!binary a", "!!set {}", "!!int ''", "!!bool x", "!!omap [a: 1, a: 2]",
    "!!timestamp x", "? [[]]", "<<: 1", "\n---\n", "%YAML 1.3\n---\n",
)  # fmt: skip
TEXT_SUFFIXES = (".cfg", ".bvh", ".pcd", ".npy")
TREE_SUFFIXES = (".yaml", ".json", ".txt", ".jsonl")


def damaged(data: bytes, suffix: str, random: Random) -> bytes:
    """The bytes of a file with this suffix, damaged. Mostly its syntax stays valid, so that it reaches later checks."""
    draw = random.random()
    if suffix == ".npz" and draw < 0.5:
        return _in_archive(data, random)
    if suffix == ".safetensors" and draw < 0.8:
        return _in_safetensors_header(data, random, in_metadata=draw < 0.7)
    if suffix in TREE_SUFFIXES and draw < 0.6:
        return _in_documents(data, suffix, random)
    is_text = suffix in TEXT_SUFFIXES or suffix in TREE_SUFFIXES
    change = _in_words if is_text and draw < 0.85 else _in_bytes
    for _ in range(random.choice((1, 1, 2, 5))):
        if data:
            data = change(data, random)
    return data


def _in_safetensors_header(data: bytes, random: Random, *, in_metadata: bool) -> bytes:
    """Such a file starts with its header's length in eight bytes, and then the header as JSON."""
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    key = "__metadata__" if in_metadata else random.choice(list(header))
    header[key] = _in_tree(header[key], random)
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data[end:]


def _in_documents(data: bytes, suffix: str, random: Random) -> bytes:
    """The result is JSON, which is valid YAML too."""
    documents = list(_documents(data, suffix))
    for _ in range(random.choice((1, 1, 2))):
        index = random.randrange(len(documents))
        documents[index] = _in_tree(documents[index], random)
    return "\n".join(json.dumps(document) for document in documents).encode()


@cache
def _documents(data: bytes, suffix: str) -> list[object]:
    if suffix == ".yaml":
        return [YAML(typ="safe", pure=True).load(data)]
    if suffix == ".jsonl":
        return [json.loads(line) for line in data.splitlines()]
    return [json.loads(data)]


def _in_bytes(data: bytes, random: Random) -> bytes:
    """Cuts the file, inserts or removes bytes, or overwrites some."""
    place = random.randrange(len(data))
    other_place = random.randrange(len(data))
    span = random.choice((1, 4, 16, 200))
    other_bytes = data[other_place : other_place + span]
    draw = random.random()
    if draw < 0.05:
        return data[:place]
    if draw < 0.15:
        inserted = random.choice((b"", other_bytes))
        removed = random.choice((0, span))
        return data[:place] + inserted + data[place + removed :]
    width = random.choice((1, 2, 4, 8))
    odd_float = struct.pack("<d", random.choice(REALS))
    flipped_bit = bytes([data[place] ^ (1 << random.randrange(8))])
    noise = random.randbytes(width)
    odd_size = (random.choice(SIZES) % 256**width).to_bytes(width, "little")
    patch = random.choice((flipped_bit, noise, other_bytes, odd_size, odd_float))
    patched = data[:place] + patch + data[place + len(patch) :]
    return patched[: len(data)]


def _in_words(data: bytes, random: Random) -> bytes:
    """Replaces a word or a line, by another from the file or by one of `WORDS`."""
    parts = data.splitlines(keepends=True) if random.random() < 0.2 else re.split(rb"([\w.+-]+)", data)
    odd_index = random.randrange(len(parts)) | 1  # `re.split` puts the words at the odd indices
    index = min(odd_index, len(parts) - 1)
    parts[index] = random.choice(parts) if random.random() < 0.3 else random.choice(WORDS).encode()
    return b"".join(parts)


def _in_tree(tree: Any, random: Random) -> Any:
    """A copy of parsed JSON or YAML in which one value is replaced, removed or repeated."""
    if isinstance(tree, str) and tree.startswith('{"'):
        return json.dumps(_in_tree(json.loads(tree), random))
    if isinstance(tree, int | float) and random.random() < 0.8:
        return random.choice((*NUMBERS, tree * 2, tree + 1, -tree))
    has_children = isinstance(tree, dict | list) and len(tree) > 0
    if not has_children or random.random() < 0.04:
        return random.choice((*VALUES, *VALUES, *NUMBERS, [tree], [tree] * 20))
    tree = copy.copy(tree)
    keys = list(tree) if isinstance(tree, dict) else list(range(len(tree)))
    # Sections hold more than single values do, so they are chosen more often.
    weights = [len(str(tree[key])) ** 0.5 + 1 for key in keys]
    (key,) = random.choices(keys, weights)
    draw = random.random()
    if draw < 0.05:
        del tree[key]
    elif draw < 0.1 and isinstance(tree, list):
        tree += [tree[key]] * random.choice((1, 20))
    else:
        tree[key] = _in_tree(tree[key], random)
    return tree


def _in_archive(data: bytes, random: Random) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream, "w") as new:
        for member in old.infolist():
            new.writestr(member, damaged(old.read(member), ".npy", random))
    return stream.getvalue()
