"""CuPy: an allocation for each array, and findings that name the line of Python that holds the kernel's text."""

from __future__ import annotations

import ast
import functools
import json
import linecache
import os
import sys
from collections.abc import Iterator
from typing import Any


def is_users(path: str) -> bool:
    return path.endswith(".py") and "/lib/python3" not in path and not path.startswith(os.path.dirname(__file__))


def users_files() -> set[str]:
    paths = {vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)}
    frame: Any = sys._getframe()
    while frame is not None:
        paths.add(frame.f_code.co_filename)
        frame = frame.f_back
    return {path for path in paths if isinstance(path, str) and is_users(path)}


@functools.lru_cache(maxsize=None)  # noqa: UP033
def code_in(path: str) -> list[tuple[str, int]]:
    """The strings of a file that may be statements of CUDA, with their first lines."""
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return []
    return [
        (node.value, node.lineno)
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and any(sign in node.value for sign in ";=")
    ]


def places_in(source: str) -> Iterator[tuple[int, int, str, int]]:
    """Where one of those strings fills whole lines of the source: its start and end there, its file and its line."""
    for path in sorted(users_files()):
        for text, line in code_in(path):
            start = source.find(text)
            end = start + len(text)
            before, after = source[: max(start, 0)].rpartition("\n")[2], source[end:].partition("\n")[0]
            is_in_macro = source[:start].rstrip().endswith("\\")
            if start >= 0 and not is_in_macro and not before.strip() and after.strip() in ("", ";"):
                yield start, end, path, line


def with_python_lines(source: str) -> str:
    longest = max(places_in(source), key=lambda place: place[1] - place[0], default=None)
    if longest is None:
        return source
    start, end, path, line = longest
    own_line = source.count("\n", 0, end) + 1
    directive = f"#line {line} {json.dumps(path, ensure_ascii=False)}"
    return f'{source[:start]}\n{directive}\n{source[start:end]}\n#line {own_line} "cupy.cu"\n{source[end:]}'


def adapt(cupy: Any) -> None:
    cupy.cuda.set_allocator(None)
    compiler = cupy.cuda.compiler
    compile_module = compiler._compile_module_with_cache

    def compile_with_lines(source: str, options: tuple[str, ...] = (), *rest: Any, **named: Any) -> Any:
        if not {"-lineinfo", "--generate-line-info", "-G", "--device-debug"} & set(options):
            options = (*options, "-lineinfo")
        return compile_module(with_python_lines(source), options, *rest, **named)

    compiler._compile_module_with_cache = compile_with_lines


def adapt_header_keys(keys: Any) -> None:
    """Our `-lineinfo` changes no header, but CuPy's own tests make an error of any option that it does not know."""
    key_of = keys.get_cache_key

    def key_without_lines(source: str, options: tuple[str, ...] = (), *rest: Any, **named: Any) -> Any:
        return key_of(source, tuple(option for option in options if option != "-lineinfo"), *rest, **named)

    keys.get_cache_key = key_without_lines


def adapt_runtime_info(runtime: Any) -> None:
    """It starts cuSPARSE only to ask for its version, and shows an error in its place. That should fail no run."""
    device, gather = runtime.cupy.cuda.device, runtime._RuntimeInfo.__init__

    def refuse() -> None:
        raise RuntimeError("cuSPARSE is not emulated")

    def gather_without_cusparse(*arguments: Any, **named: Any) -> None:
        start, device.get_cusparse_handle = device.get_cusparse_handle, refuse
        try:
            gather(*arguments, **named)
        finally:
            device.get_cusparse_handle = start

    runtime._RuntimeInfo.__init__ = gather_without_cusparse
