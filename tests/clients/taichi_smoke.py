# pip: taichi
import taichi as ti

ti.init(arch=ti.cuda, enable_fallback=False, device_memory_GB=0.25, offline_cache=False)
cells = ti.field(ti.i32)
ti.root.pointer(ti.i, 64).dense(ti.i, 8).place(cells)


@ti.kernel
def fill():
    for i in range(100):
        cells[3 * i] = i


@ti.kernel
def total() -> ti.i32:
    result = 0
    for i in cells:
        result += cells[i]
    return result


fill()
assert total() == 4950
