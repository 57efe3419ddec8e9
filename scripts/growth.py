#!/usr/bin/env python3
"""Measures how time and memory grow when each kind of input is made ten times as large.

    scripts/growth.py build/bin/ptxemu

It prints the table of docs/limits.md. It needs GNU time.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
PRINTF = '.extern .func vprintf(.param .b64 f, .param .b64 v);\n.global .b8 line[3] = {120, 10, 0};\n'
REPEATS = 3


def each(line: str, count: int) -> str:
    """`count` copies of the line, with # for the copy's number and ^ for the next one's."""
    return "".join(line.replace("#", str(i)).replace("^", str(i + 1)) + "\n" for i in range(count))


def kernel(body: str, name: str = "k") -> str:
    start = ".reg .pred p; .reg .b32 t; .reg .b64 a; mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; ld.param.u64 a, [out];"
    return f".visible .entry {name}(.param .u64 out) {{\n{start}\n{body}\n@p st.global.u32 [a], t;\n}}\n"


def loop(body: str, count: int) -> str:
    return f"mov.u32 t, 0; again: {body} add.u32 t, t, 1; setp.lt.u32 p, t, {count}; @p bra again;"


# What grows, its smaller size, and the module of a size.
INPUTS: list[tuple[str, int, Callable[[int], str]]] = [
    ("Kernels in a module", 10_000, lambda n: each(kernel("", "k#"), n) + kernel("")),
    ("Instructions in a kernel", 50_000, lambda n: kernel(each("mad.lo.u32 t, t, t, #;", n))),
    ("Branches in a kernel", 10_000, lambda n: kernel(each("@p bra b#; mad.lo.u32 t, t, t, #; b#:", n))),
    (
        "Registers held at once",
        10_000,
        lambda n: kernel(f".reg .b32 r<{n}>;" + each("mad.lo.u32 r#, t, t, #;", n) + each("xor.b32 t, t, r#;", n)),
    ),
    ("Depth of 100 nests of blocks", 400, lambda n: kernel(100 * (each("{ .reg .b32 r; not.b32 r, t;", n) + "}" * n))),
    ("Depth of 10,000 expressions", 20, lambda n: kernel(each(f"add.u32 t, t, {'(' * n}#{')' * n};", 10_000))),
    ("Initial values", 200_000, lambda n: f".global .u32 v[] = {{{each('#,', n)} 0}};" + kernel("mov.u64 a, v;")),
    ("Variables", 10_000, lambda n: each(".global .u32 v#;", n) + kernel(each("@p st.global.u32 [v#], t;", n))),
    (
        "Call depth",
        2_000,
        lambda n: ".func f0 {}\n" + each(".func f^ { call f#; }", n) + kernel(f"call f{n};"),
    ),
    (
        "Calls of `printf`",
        5_000,
        lambda n: PRINTF + kernel(".reg .b64 f; cvta.global.u64 f, line;" + loop("call vprintf, (f, 0);", n)),
    ),
    ("Stores that race", 5_000, lambda n: kernel(each("add.u32 t, t, 1; st.global.u32 [a], t;", n))),
]


def measure(ptxemu: str, module: Path) -> tuple[float, float]:
    """CPU seconds, and the peak of resident memory in MB."""
    options = ["--kernel", "k", "--block", "32", "--arg", "u32:1", "--check", "all", "--threads", "1"]
    command = ["time", "--quiet", "--format", "%U %S %M", ptxemu, "run", str(module), *options]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    if ran.returncode != 0 and not ran.stderr.startswith("error: race"):
        sys.exit(ran.stderr)
    user, system, kilobytes = map(float, ran.stderr.split()[-3:])
    return user + system, kilobytes / 1000


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("| What grows | From | Seconds | At ten times | MB | At ten times |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "grown.ptx")
        for what, count, make in INPUTS:
            results = []
            for size in (count, 10 * count):
                module.write_text(HEAD + make(size))
                results.append(min(measure(sys.argv[1], module) for _ in range(REPEATS)))
            (seconds, memory), (more_seconds, more_memory) = results
            print(f"| {what} | {count:,} | {seconds:.2f} | {more_seconds:.2f} | {memory:.0f} | {more_memory:.0f} |")


if __name__ == "__main__":
    main()
