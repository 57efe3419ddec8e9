"""A finding fails the test that had it, and no other. src/driver/telling/listener.hpp says how we hear of one.

`exec` loads this into whichever pytest a suite uses, so it keeps to hooks that old releases have too.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import tempfile
from collections import Counter
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any

import pytest

from .findings import Finding, FindingError, launch_listeners

if TYPE_CHECKING:
    from .device import Device

MARKER = "ptxemu_finding"
LISTENER, EXPECTED = "PTXEMU_LISTENER", "PTXEMU_EXPECTED"


def forget_faults() -> None:
    """A fault would fail every later call of its context."""
    with contextlib.suppress(OSError, AttributeError):  # It was a child's, or this package's.
        ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD).ptxemu_forget_faults()
        for release in (12, 13):
            with contextlib.suppress(OSError):
                ctypes.CDLL(f"libcudart.so.{release}", os.RTLD_NOLOAD).cudaGetLastError()


class Expectation:
    def __init__(self, kind: str, match: str = "") -> None:
        self.kind, self.match = kind, match

    def covers(self, finding: Finding) -> bool:
        return finding.kind == self.kind and re.search(self.match, finding.text) is not None

    def __str__(self) -> str:
        return f"`{self.kind}`" + (f" that matches {self.match!r}" if self.match else "")


def expectations_of(item: pytest.Item) -> list[Expectation]:
    return [Expectation(*mark.args, **mark.kwargs) for mark in item.iter_markers(MARKER)]


class Listener:
    """Hears of launches and findings in this process and its children, and judges each test by them."""

    def __init__(self) -> None:
        self.file = tempfile.NamedTemporaryFile(prefix="ptxemu-", buffering=0)  # noqa: SIM115
        self.outer = {name: os.environ.get(name) for name in (LISTENER, EXPECTED)}
        self.unread = b""
        self.launches: Counter[str] = Counter()
        self.findings: list[Finding] = []  # Of the phase that is running.
        self.of_test: list[Finding] = []
        os.environ[LISTENER] = self.file.name
        launch_listeners.append(self.hear)

    def pytest_unconfigure(self) -> None:
        launch_listeners.remove(self.hear)
        self.file.close()
        for name, value in self.outer.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value

    def hear(self, kernel: str, findings: Sequence[Finding]) -> None:
        self.launches[kernel] += 1
        self.findings += findings

    def take_findings(self) -> list[Finding]:
        fields = (self.unread + self.file.read()).split(b"\0")
        whole = (len(fields) - 1) // 3 * 3
        self.unread = b"\0".join(fields[whole:])
        for start in range(0, whole, 3):
            sort, subject, text = (field.decode(errors="replace") for field in fields[start : start + 3])
            if sort == "launch":
                self.launches[subject] += 1
            else:
                self.findings.append(Finding.from_report(subject, text))
        findings, self.findings = self.findings, []
        if findings:
            forget_faults()
        return findings

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.take_findings()  # Those of no test are left to `exec`.
        self.of_test = []
        os.environ[EXPECTED] = ",".join(expectation.kind for expectation in expectations_of(item))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        findings = self.take_findings()
        self.of_test += findings
        # xdist passes a report's attributes on.
        report.ptxemu_launches, self.launches = dict(self.launches), Counter()
        if call.when == "teardown":
            os.environ.pop(EXPECTED, None)
        try:
            expectations = expectations_of(item)
        except TypeError:
            return  # Its setup has failed with that.
        unexpected = [finding for finding in findings if not any(each.covers(finding) for each in expectations)]
        if unexpected:
            fail(report, first_of_each(unexpected))
        elif call.when == "call" and not report.skipped:
            missing = [each for each in expectations if not any(map(each.covers, self.of_test))]
            if missing and (report.passed or self.of_test):
                fail(report, f"ptxemu did not find {missing[0]}, which the test expects\n")
            elif expectations and not missing and is_consequence(call, findings):
                report.outcome, report.longrepr = "passed", None


def is_consequence(call: Any, findings: Sequence[Finding]) -> bool:
    """Whether the test raised only because of what it expects."""
    has_faulted = any(finding.status != "CUDA_SUCCESS" for finding in findings)
    return call.excinfo is not None and (has_faulted or call.excinfo.errisinstance(FindingError))


def first_of_each(findings: Sequence[Finding]) -> str:
    """A loop may launch one kernel very often."""
    texts: dict[object, str] = {}
    for finding in findings:
        texts.setdefault((finding.kind, finding.kernel, finding.ptx_line or finding.message), finding.text)
    return "".join(texts.values())


def fail(report: Any, text: str) -> None:
    if report.failed:
        report.sections.insert(0, ("what the test raised", report.longreprtext))
    report.outcome, report.longrepr = "failed", text
    vars(report).pop("wasxfail", None)


class Summary:
    def __init__(self) -> None:
        self.launches: Counter[str] = Counter()

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.launches.update(getattr(report, "ptxemu_launches", {}))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        kernels, launches = len(self.launches), sum(self.launches.values())
        if launches > 0 or "/lib/ptxemu" in os.environ.get("LD_LIBRARY_PATH", ""):
            terminalreporter.write_line(
                f"ptxemu checked {kernels:,} kernel{'s' * (kernels != 1)} in {launches:,} launch{'es' * (launches != 1)}"
            )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{MARKER}(kind, match=''): the test has to have such a finding")
    config.pluginmanager.register(Listener())
    config.pluginmanager.register(Summary())


@pytest.fixture
def ptxemu_device() -> Device:
    """A new emulated GPU."""
    from .device import Device

    return Device()
