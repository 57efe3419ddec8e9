import pytest
import torch
import triton
import triton.language as tl


def line_of(text):
    with open(__file__) as lines:
        return next(
            f"test_triton.py:{number}\\b" for number, line in enumerate(lines, 1) if line.rstrip().endswith(text)
        )


@triton.jit
def double(x, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i)
    tl.store(y + i, values * 2)  # the store


@pytest.mark.ptxemu_finding(
    "out-of-bounds", match="(?s)" + ".*".join(map(line_of, ["# the store", "# the tensor", "# the launch"]))
)
def test_an_overrun_names_three_lines_and_raises():
    x = torch.ones(128, device="cuda")
    y = torch.zeros(120, device="cuda")  # the tensor
    double[(1,)](x, y, 128)  # the launch
    with pytest.raises(torch.AcceleratorError, match="illegal memory access"):
        torch.cuda.synchronize()


@triton.jit
def follow(address, y):
    tl.store(y, tl.load(address.to(tl.pointer_type(tl.float32))))


@pytest.mark.ptxemu_finding("use-after-free")
def test_a_freed_tensor_is_not_reused():
    address = torch.ones(128, device="cuda").data_ptr()
    follow[(1,)](address, torch.ones(128, device="cuda"))


@pytest.mark.ptxemu_finding("uninitialized", match="in double")
def test_an_empty_tensor_is_unwritten_even_after_an_operator():
    double[(1,)](torch.empty(128, device="cuda") + 1, torch.empty(128, device="cuda"), 128)


@triton.jit
def squares(x, out):
    values = tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64))
    tl.store(out + tl.program_id(0), tl.sum(values * values))


def test_a_sum_that_two_warps_both_compute_is_no_race():
    x, out = torch.randn(32, 64, device="cuda"), torch.empty(32, device="cuda")
    squares[(32,)](x, out, num_warps=4, enable_fp_fusion=True)
    torch.testing.assert_close(out, x.square().sum(1))


def test_a_graph_holds_kernels_and_operators_in_their_order():
    x = torch.ones(128, device="cuda")
    double[(1,)](x, x, 128)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x + 1
        double[(1,)](y, y, 128)
        x.copy_(y - 1)
    graph.replay()
    graph.replay()
    assert x.tolist() == [11] * 128


@triton.jit
def count_runs(runs, WHICH: tl.constexpr):
    tl.static_assert(WHICH != 0)
    tl.atomic_add(runs + WHICH, 1)


@pytest.mark.parametrize(("mode", "expected"), [("first", [0, 1, 0]), ("all", [0, 2, 1])])
def test_autotuning_takes_the_first_configuration_that_compiles(monkeypatch, mode, expected):
    monkeypatch.setenv("PTXEMU_AUTOTUNE", mode)
    runs = torch.zeros(3, dtype=torch.int32, device="cuda")
    triton.autotune([triton.Config({"WHICH": which}) for which in range(3)], key=[])(count_runs)[(1,)](runs)
    assert runs.tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_torch_compile(mode):
    def function(x, weight):
        return (x @ weight).softmax(1).log().sum(0)

    torch.compiler.reset()
    compiled = torch.compile(function, mode=mode)
    for _ in range(3):
        x, weight = torch.randn(8, 16, requires_grad=True), torch.randn(16, 32)
        on_device = x.detach().cuda().requires_grad_()
        compiled(on_device, weight.cuda()).sum().backward()
        function(x, weight).sum().backward()
        torch.testing.assert_close(on_device.grad.cpu(), x.grad, rtol=1e-3, atol=1e-3)
