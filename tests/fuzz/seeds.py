"""Writes the first inputs of a fuzzer into a folder: seeds.py NAME FOLDER. They are the inputs of our tests."""

import hashlib
import math
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = {"image": "tests/image/samples", "npy": "tests/cli/npy", "arguments": "tests/fuzz/arguments",
           "debug": "tests/fuzz/debug"}
LONGEST = 8000  # Longer modules would slow the search down.


def files(pattern: str) -> list[Path]:
    return [path for folder in ("tests", "ptx-tests") for path in (ROOT / folder).rglob(pattern)]


def count(extent: int | list[int]) -> int:
    return math.prod(extent) if isinstance(extent, list) else extent


def launchable() -> Iterator[str]:
    for path in files("*.ptx"):
        yield path.read_text(errors="replace")
    for path in files("*.test.toml"):
        defaults = tomllib.loads(path.read_text())
        for number, own in enumerate(defaults.get("test", [])):
            test = defaults | own
            if "ptx" in test:
                grid, block = min(count(test.get("grid", 1)), 70), count(test.get("block", 1))
                yield f"// launch {grid} {block} 1 5 {number % 5}\n{test['ptx']}"


def gates() -> Iterator[str]:
    for path in (ROOT / "tests/validate/cases").iterdir():
        yield from re.split(r"^===.*\n", path.read_text(errors="replace"), flags=re.MULTILINE)


def seeds(name: str) -> list[bytes]:
    if name in SAMPLES:
        return [path.read_bytes() for path in (ROOT / SAMPLES[name]).iterdir()]
    return [text.encode() for text in (*launchable(), *gates()) if len(text) <= LONGEST]


if __name__ == "__main__":
    for seed in seeds(sys.argv[1]):
        Path(sys.argv[2], hashlib.sha256(seed).hexdigest()[:16]).write_bytes(seed)
