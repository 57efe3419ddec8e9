"""Numba: PTX beside what it links, with source lines, and memory that is freed when its array is."""

from __future__ import annotations

import functools
from typing import Any

from .images import fat_binary


def adapt_driver(driver: Any) -> None:
    linker_class = getattr(driver, "_Linker", None)
    if linker_class is None or not hasattr(linker_class, "complete"):
        return
    complete, load = linker_class.complete, driver.load_module_image
    ptx_of_cubin: dict[bytes, str] = {}

    def whole_ptx(linker: Any) -> str | None:
        kinds = [code.code_type for code in linker._object_codes]
        if kinds == ["ptx"]:
            return bytes(linker._object_codes[0].code).decode()
        return bytes(linker.get_linked_ptx()).decode().rstrip("\0") if set(kinds) == {"ltoir"} else None

    def complete_with_lines(linker: Any) -> Any:
        # A cubin with line information holds its PTX, which serves where there is no whole PTX.
        linker.lineinfo = True
        ptx = whole_ptx(linker)
        cubin = complete(linker)
        if ptx is not None:
            ptx_of_cubin[bytes(cubin.code)] = ptx
        return cubin

    def load_with_lines(context: Any, image: Any, *rest: Any, **named: Any) -> Any:
        code = getattr(image, "code", None)
        if isinstance(code, bytes) and code in ptx_of_cubin:
            image = type(image).from_fatbin(fat_binary(ptx_of_cubin[code], code))
        return load(context, image, *rest, **named)

    linker_class.complete = complete_with_lines
    driver.load_module_image = load_with_lines
    driver.config.CUDA_DEALLOCS_COUNT = 0


def adapt_compiler(compiler: Any) -> None:
    compile_cuda = compiler.compile_cuda

    @functools.wraps(compile_cuda)
    def compile_with_lines(*arguments: Any, **named: Any) -> Any:
        if "lineinfo" in named and not named.get("debug"):
            named["lineinfo"] = True
        return compile_cuda(*arguments, **named)

    compiler.compile_cuda = compile_with_lines
