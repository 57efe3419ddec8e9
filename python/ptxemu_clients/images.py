"""What to load so that findings name source lines: the copy of the PTX inside a cubin has none."""

from __future__ import annotations

import re
import struct

PTX, CUBIN = 1, 2
SUFFIX_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}


def fat_binary(ptx: str, cubin: bytes) -> bytes:
    """Of both, as src/image/fatbin.cpp reads it. The cubin tells the kernels' registers."""
    target = re.search(r"^\s*\.target\s+sm_(\d+)([af]?)", ptx, re.MULTILINE)
    if target is None:
        return cubin
    entries = b""
    for kind, payload in ((CUBIN, cubin), (PTX, ptx.encode() + b"\0")):
        padded = payload + bytes(-len(payload) % 8)
        sm, flags = int(target[1]), SUFFIX_FLAGS[target[2]]
        entries += struct.pack("<HHIQ12xI8xQ16x", kind, 0x101, 64, len(padded), sm, flags) + padded
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
