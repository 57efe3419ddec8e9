"""What has gone wrong, as objects."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int


@dataclass(frozen=True)
class Finding:
    """A defect of a kernel, or under `exec` something that was refused. `str` gives its whole text."""

    kind: str
    message: str
    kernel: str
    ptx_line: int | None
    source: SourceLine | None
    block: tuple[int, ...] | None
    thread: tuple[int, ...] | None
    status: str  # Such as CUDA_ERROR_ILLEGAL_ADDRESS; CUDA_SUCCESS if the launch went on.
    text: str = field(repr=False)
    fields: dict[str, Any] = field(repr=False, compare=False)  # Its line of the report.

    def __str__(self) -> str:
        return self.text

    @staticmethod
    def from_report(line: str, text: str) -> Finding:
        fields = json.loads(line)
        source = fields.get("source")
        return Finding(
            kind=fields["kind"],
            message=fields["message"],
            kernel=fields.get("kernel", ""),
            ptx_line=fields.get("ptx_line") or None,
            source=SourceLine(source["file"], source["line"]) if source else None,
            block=tuple(fields["block"]) if "block" in fields else None,
            thread=tuple(fields["thread"]) if "thread" in fields else None,
            status=fields.get("status", ""),
            text=text,
            fields=fields,
        )


class Error(Exception):
    """An option, a module, an allocation or a launch was refused."""


class FindingError(AssertionError):
    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(findings)
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return "".join(finding.text for finding in self.findings)


# Each is told of every launch by this package: the kernel, and the findings that were raised.
launch_listeners: list[Callable[[str, Sequence[Finding]], None]] = []
