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
VALUES: tuple[Any, ...] = (None, True, "", "x", "1", "\0", "../x", "\ud800", [], [[]], [0], ["x"], {}, {"x": 0})
WORDS = (
    *map(str, NUMBERS), "", "null", "0x", "1,5", "2001-13-01", "9" * 5000, "\n", "\t", "\0", "\ufeff", "é", '"', "#",
    "{", "}", "[" * 600, "&a [*a]", "*a", "!!binary a", "!!set {}", "!!int ''", "!!bool x", "!!omap [a: 1, a: 2]",
    "!!timestamp x", "? [[]]", "<<: 1", "\n---\n", "%YAML 1.3\n---\n",
)  # fmt: skip
TEXTS, TREES = (".cfg", ".bvh", ".pcd", ".npy"), (".yaml", ".json", ".txt", ".jsonl")


def damaged(data: bytes, suffix: str, random: Random) -> bytes:
    """Mostly at the level where the format's own checks would not catch it first."""
    way = random.random()
    if suffix == ".npz" and way < 0.5:
        return _in_archive(data, random)
    if suffix == ".safetensors" and way < 0.8:
        end = 8 + int.from_bytes(data[:8], "little")
        header = json.loads(data[8:end])
        key = "__metadata__" if way < 0.7 else random.choice(list(header))
        text = json.dumps(header | {key: _in_tree(header[key], random)}).encode()
        return len(text).to_bytes(8, "little") + text + data[end:]
    if suffix in TREES and way < 0.6:
        documents = list(_documents(data, suffix))
        for _ in range(random.choice((1, 1, 2))):
            index = random.randrange(len(documents))
            documents[index] = _in_tree(documents[index], random)
        return "\n".join(map(json.dumps, documents)).encode()
    change = _in_words if suffix in TEXTS + TREES and way < 0.85 else _in_bytes
    for _ in range(random.choice((1, 1, 2, 5))):
        data = change(data, random) if data else data
    return data


@cache
def _documents(data: bytes, suffix: str) -> list[Any]:
    if suffix == ".yaml":
        return [YAML(typ="safe", pure=True).load(data)]
    return list(map(json.loads, data.splitlines() if suffix == ".jsonl" else [data]))


def _in_bytes(data: bytes, random: Random) -> bytes:
    at, other, span = random.randrange(len(data)), random.randrange(len(data)), random.choice((1, 4, 16, 200))
    if (way := random.random()) < 0.05:
        return data[:at]
    if way < 0.15:
        return data[:at] + random.choice((b"", data[other : other + span])) + data[at + random.choice((0, span)) :]
    width, real = random.choice((1, 2, 4, 8)), random.choice(REALS)
    patch = random.choice((
        bytes([data[at] ^ 1 << random.randrange(8)]), random.randbytes(width), data[other : other + span],
        (random.choice(SIZES) % 256**width).to_bytes(width, "little"), struct.pack("<d", real),
    ))  # fmt: skip
    return (data[:at] + patch + data[at + len(patch) :])[: len(data)]


def _in_words(data: bytes, random: Random) -> bytes:
    parts = data.splitlines(keepends=True) if random.random() < 0.2 else re.split(rb"([\w.+-]+)", data)
    at = min(random.randrange(len(parts)) | 1, len(parts) - 1)
    parts[at] = random.choice(parts) if random.random() < 0.3 else random.choice(WORDS).encode()
    return b"".join(parts)


def _in_tree(tree: Any, random: Random) -> Any:
    if isinstance(tree, str) and tree.startswith('{"'):
        return json.dumps(_in_tree(json.loads(tree), random))
    if isinstance(tree, int | float) and random.random() < 0.8:
        return random.choice((*NUMBERS, tree * 2, tree + 1, -tree))
    if not (isinstance(tree, dict | list) and tree) or random.random() < 0.04:
        return random.choice((*VALUES, *VALUES, *NUMBERS, [tree], [tree] * 20))
    tree = copy.copy(tree)
    # Sections hold more than single values do, so they are chosen more often.
    keys = list(tree) if isinstance(tree, dict) else range(len(tree))
    key: Any = random.choices(keys, [len(str(tree[key])) ** 0.5 + 1 for key in keys])[0]
    if (way := random.random()) < 0.05:
        del tree[key]
    elif way < 0.1 and isinstance(tree, list):
        tree += [tree[key]] * random.choice((1, 20))
    else:
        tree[key] = _in_tree(tree[key], random)
    return tree


def _in_archive(data: bytes, random: Random) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for member in old.infolist():
            new.writestr(member, damaged(old.read(member), ".npy", random))
    return stream.getvalue()
