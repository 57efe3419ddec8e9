#!/usr/bin/env python3
"""Counts the generated kernels in which ptxemu fuses `mul` and `add` as ptxas does.

    scripts/compare_fusion.py [COUNT [SEED]]

It runs each kernel with build/lib/ptxemu/libcuda.so.1, and works out what ptxas's machine code would store.
It needs ptxas and nvdisasm on the PATH.
"""

import ctypes
import random
import re
import struct
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

THREADS, INPUTS, WORDS = 32, 8, 64  # Each thread has so many words of 8 bytes, which begin with its inputs.
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
PREDICATES = 2  # Each is one bit of the thread's number.


def generate(rng: random.Random, name: str, bits: int) -> str:
    kind = f"f{bits}"
    usual = rng.choice(["", "", ".ftz"]) if bits == 32 else ""
    values = [f"%v{index}" for index in range(INPUTS)]
    lines = [f"ld.global.{kind} {value}, [%at + {8 * index}];" for index, value in enumerate(values)]
    unused: set[str] = set()
    stored = INPUTS

    def source(recent: float = 0.6) -> str:
        value = rng.choice(values[-4:] if rng.random() < recent else values[:INPUTS])
        unused.discard(value)
        return value

    def store(value: str, guard: str = "") -> None:
        nonlocal stored
        lines.append(f"{guard}st.global.{kind} [%at + {8 * stored}], {value};")
        stored += 1

    def statement(depth: int) -> None:
        choice, guard = rng.random(), f"@%p{rng.randrange(PREDICATES)} "
        flush = usual if rng.random() < 0.95 or bits == 64 else ".ftz"
        mode = flush if rng.random() < 0.93 else ".rn" + flush
        if choice < 0.03:
            lines.append(rng.choice(["membar.cta;", "bar.warp.sync -1;"]) if depth == 0 else "")
        elif choice < 0.07:
            store(source(), rng.choice(["", guard]))
        elif choice < 0.12 and depth == 0:
            label, known = f"L{len(lines)}", len(values)
            lines.append(f"{guard}bra {label};")
            for _ in range(rng.randint(1, 4)):
                statement(1)
            for value in sorted(unused.intersection(values[known:])):
                store(value)
            unused.difference_update(values[known:])
            del values[known:]
            lines.append(f"{label}:")
        elif choice < 0.16:
            target = source()
            lines.append(f"{rng.choice(['', guard])}add{mode}.{kind} {target}, {target}, {source()};")
            unused.add(target)
        else:
            opcode = rng.choice(["mul"] * 4 + ["add"] * 3 + ["sub"] * 2)
            recent = 0.15 if opcode == "mul" else 0.7
            operands = source(recent)
            if choice < 0.22:
                opcode, mode = rng.choice([("mov", ""), ("neg", flush)])
            else:
                operands += f", {source(recent) if rng.random() < 0.8 else rng.randint(-99, 99) / 16}"
            values.append(f"%v{len(lines)}")
            unused.add(values[-1])
            lines.append(f"{opcode}{mode}.{kind} {values[-1]}, {operands};")

    for _ in range(rng.randint(3, 14)):
        statement(0)
    for value in sorted(unused):
        store(value)
    tests = "".join(f"and.b32 %b, %t, {1 << bit}; setp.ne.u32 %p{bit}, %b, 0;" for bit in range(PREDICATES))
    return (
        f".entry {name}(.param .u64 at) {{ .reg .{kind} %v<200>; .reg .b32 %t, %b; .reg .b64 %at; .reg .pred %p<2>;\n"
        f"ld.param.u64 %at, [at]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, {8 * WORDS}, %at; {tests}\n"
        + "\n".join(lines)
        + "}\n"
    )


def machine_code(module: str) -> dict[str, list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.ptx").write_text(module)
        subprocess.run(["ptxas", "-arch=sm_90", "in.ptx", "-o", "out"], cwd=folder, check=True)
        listing = subprocess.check_output(["nvdisasm", "-c", "-ndf", "out"], cwd=folder, text=True)
    kernels: dict[str, list[str]] = {}
    for name, text in re.findall(r"^\.text\.(\w+):(.*?)^\s*(?://-|\Z)", listing + "//-", re.MULTILINE | re.DOTALL):
        lines = re.findall(r"^(\.L\w+):|/\*\w+\*/\s*(.*?)\s*;", text.replace(".reuse", ""), re.MULTILINE)
        kernels[name] = [label or instruction for label, instruction in lines]
    return kernels


def rounded(exact: Fraction, bits: int) -> Fraction:
    if exact == 0:
        return exact
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (exponent - (23 if bits == 32 else 52))
    return round(exact / unit) * unit


def simulate(code: list[str], thread: int, memory: bytearray, bits: int) -> None:
    """Knows just what these kernels compile to. All addresses count from the thread's own words."""
    words: dict[str, int] = {}
    layout = "<f" if bits == 32 else "<d"

    def names(register: str) -> list[str]:
        return [re.sub(r"\d+", str(int(register.strip("URZ") or 0) + part), register) for part in range(bits // 32)]

    def raw(register: str) -> bytes:
        return b"".join(words.get(name, 0).to_bytes(4, "little") for name in names(register))

    def put(register: str, data: bytes) -> None:
        words.update(zip(names(register), struct.unpack(f"<{bits // 32}I", data), strict=True))

    def number(text: str) -> Fraction:
        if text[0] == "-":
            return -number(text[1:])
        return Fraction(struct.unpack(layout, raw(text))[0]) if "R" in text else rounded(Fraction(text), bits)

    def word(text: str) -> int:
        if text[0] == "!":
            return not word(text[1:])
        return 1 if text == "PT" else int(text, 16) % 2**32 if "0x" in text[:3] else words.get(text, 0)

    lines = (line for line in code if line != "NOP")
    for line in lines:
        guard, opcode, rest = re.findall(r"^(?:@(\S+) )?(\S+) ?(.*)", line)[0]
        base, operands = opcode.split(".")[0], rest.split(", ")
        if guard and not word(guard):
            continue
        if base in ("LDG", "STG"):
            at = 8 * WORDS * thread + int((re.findall(r"\+0x(\w+)\]", rest) or ["0"])[0], 16)
            if base == "LDG":
                put(operands[0], bytes(memory[at : at + bits // 8]))
            else:
                memory[at : at + bits // 8] = raw(operands[1])
        elif base[1:] in ("ADD", "MUL", "FMA") and base[0] in "FD":
            a, b, *c = map(number, operands[1:])
            put(operands[0], struct.pack(layout, rounded(a + b if base[1:] == "ADD" else a * b + sum(c), bits)))
        elif base == "EXIT":
            return
        elif base == "BRA":
            next(later for later in lines if f"({later})" in rest)
        elif base == "S2R":
            words[operands[0]] = thread
        elif base in ("MOV", "UMOV") or opcode == "IMAD.MOV.U32":
            words[operands[0]] = word(operands[-1])
        elif base == "HFMA2":  # Another way to load a constant.
            words[operands[0]] = int.from_bytes(struct.pack(">ee", *map(float, operands[3:])), "big")
        elif base in ("FSEL", "SEL"):
            words[operands[0]] = word(operands[1 if word(operands[3]) else 2])
        elif base == "R2P":
            words.update({f"P{bit}": thread >> bit & 1 for bit in range(PREDICATES)})
        elif base == "LOP3" and operands[0][0] == "P":
            words[operands[0]] = thread & word(operands[3])
        elif base == "PLOP3":
            row = sum(bool(word(text)) << (2 - place) for place, text in enumerate(operands[2:5]))
            words[operands[0]] = word(operands[5]) >> row & 1


def emulate(module: str, memories: dict[str, bytearray]) -> dict[str, bytes]:
    cuda = ctypes.CDLL(str(Path(__file__).parents[1] / "build/lib/ptxemu/libcuda.so.1"))

    def call(function: str, *arguments: object) -> None:
        if status := getattr(cuda, function)(*arguments):
            sys.exit(f"{function} gave {status}")

    context, loaded, kernel, address = (ctypes.c_void_p() for _ in range(4))
    size = ctypes.c_size_t(8 * WORDS * THREADS)
    call("cuInit", 0)
    call("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
    call("cuModuleLoadData", ctypes.byref(loaded), module.encode())
    call("cuMemAlloc_v2", ctypes.byref(address), size)
    results = {}
    for name, memory in memories.items():
        host = ctypes.create_string_buffer(bytes(memory), size.value)
        call("cuMemcpyHtoD_v2", address, host, size)
        call("cuModuleGetFunction", ctypes.byref(kernel), loaded, name.encode())
        call("cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, ctypes.byref(ctypes.pointer(address)), None)
        call("cuMemcpyDtoH_v2", host, address, size)
        results[name] = host.raw
    return results


def main(count: int = 1000, seed: int = 1) -> None:
    rng = random.Random(seed)
    widths = {f"k{index}": rng.choice([32, 32, 64]) for index in range(count)}
    texts = {name: generate(rng, name, bits) for name, bits in widths.items()}
    module = HEADER + "".join(texts.values())
    numbers = [rng.uniform(-2, 2) for _ in range(WORDS * THREADS)]
    inputs = {bits: struct.pack("<" + {32: "f4x", 64: "d"}[bits] * len(numbers), *numbers) for bits in (32, 64)}
    memories = {name: bytearray(inputs[bits]) for name, bits in widths.items()}
    results, codes = emulate(module, memories), machine_code(module)
    agreeing = 0
    for name, bits in widths.items():
        for thread in range(THREADS):
            simulate(codes[name], thread, memories[name], bits)
        layout = "<f4x" if bits == 32 else "<d"
        if list(struct.iter_unpack(layout, results[name])) == list(struct.iter_unpack(layout, memories[name])):
            agreeing += 1
        else:
            print(texts[name], *(line for line in codes[name] if line != "NOP"), sep="\n")
    fused = sum(any(re.search("[FD]FMA", line) for line in code) for code in codes.values())
    print(f"{agreeing} of {count} kernels agree. ptxas fuses something in {fused}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
