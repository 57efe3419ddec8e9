"""PyTorch's operators on CUDA tensors, beside the same on the CPU."""

import copy
import random

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def close(on_device, on_cpu, tolerance=1e-4):
    assert on_device.is_cuda
    torch.testing.assert_close(on_device.cpu().float(), on_cpu.float(), rtol=tolerance, atol=tolerance)


def unwritten_elements(tensor):
    from ptxemu_clients import driver

    flags = torch.empty(tensor.untyped_storage().nbytes(), dtype=torch.bool)
    driver.get_unwritten(tensor.untyped_storage().data_ptr(), flags.data_ptr(), len(flags))
    return flags.view(-1, tensor.element_size()).any(1)


def test_a_write_to_any_view_marks_just_its_elements():
    chance = random.Random(1)
    for _ in range(150):
        shape = [chance.randint(1, 4) for _ in range(chance.randint(1, 5))]
        order = chance.sample(range(len(shape)), len(shape))
        index = tuple(slice(chance.randrange(size), None, chance.randint(1, 2)) for size in shape)
        tensor, model = torch.empty(shape, device="cuda"), torch.ones(shape, dtype=torch.bool)
        tensor[index].permute(order).fill_(1)
        model[index] = False
        assert torch.equal(unwritten_elements(tensor), model.flatten())


def test_what_comes_of_unwritten_elements_stays_unwritten():
    x = torch.empty(2, 3, device="cuda")
    x[0] = 1
    x[torch.tensor([1]), torch.tensor([2])] = 5
    assert unwritten_elements(x * 2).tolist() == [False, False, False, True, True, False]
    assert unwritten_elements(x.sum(0)).tolist() == [True, True, False]
    known = torch.tensor([[1, 1, 1], [0, 0, 1]], dtype=torch.bool, device="cuda")
    assert torch.where(known, x, 0).sum().item() == 8


@pytest.mark.ptxemu_finding("uninitialized", match="aten::")
def test_comparing_an_unwritten_tensor_is_found():
    torch.allclose(torch.empty(4, device="cuda"), torch.zeros(4, device="cuda"))


MODELS = {
    "convolutions": lambda: (
        nn.Sequential(nn.Conv2d(4, 4, 3, groups=4), nn.BatchNorm2d(4), nn.MaxPool2d(2)),
        (2, 4, 8, 8),
    ),
    "norms": lambda: (nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU(), nn.RMSNorm(8), nn.Softmax(1)), (3, 8)),
    "transformer": lambda: (nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True), (2, 5, 16)),
    "lstm": lambda: (nn.LSTM(4, 6, 2), (3, 2, 4)),
    "gru": lambda: (nn.GRU(4, 6), (3, 2, 4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_learns_as_on_the_cpu(name):
    torch.manual_seed(0)
    model, shape = MODELS[name]()
    x = torch.randn(shape)
    twins = {"cpu": model, "cuda": copy.deepcopy(model).cuda()}
    for device, twin in twins.items():
        optimiser = torch.optim.SGD(twin.parameters(), 0.1, momentum=0.9)
        for _ in range(2):
            optimiser.zero_grad()
            output = twin(x.to(device))
            (output[0] if isinstance(output, tuple) else output).sin().mean().backward()
            optimiser.step()
    for on_device, on_cpu in zip(twins["cuda"].parameters(), model.parameters()):
        close(on_device, on_cpu)


def test_autocast_with_a_scaler_and_a_fused_optimiser():
    layer = nn.Linear(4, 4, device="cuda")
    before = layer.weight.detach().clone()
    optimiser, scaler = torch.optim.Adam(layer.parameters(), 0.5, fused=True), torch.amp.GradScaler(init_scale=4)
    with torch.autocast("cuda"):
        output = layer(torch.ones(2, 4, device="cuda"))
    assert output.dtype == torch.float16
    scaler.scale(output.sum()).backward()
    scaler.step(optimiser)
    close(layer.weight, before.cpu() - 0.5)


@pytest.mark.parametrize("backend", [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION])
def test_fused_attention_agrees_with_the_plain_formula(backend):
    torch.manual_seed(0)
    is_flash = backend == SDPBackend.FLASH_ATTENTION
    given = [torch.randn(2, heads, 8, 16).half() for heads in ((4, 2, 2) if is_flash else (4, 4, 4))]
    options = {"is_causal": True, "enable_gqa": True} if is_flash else {}
    given += [] if is_flash else [torch.randn(2, 4, 8, 8).half()]

    def results(tensors):
        output = functional.scaled_dot_product_attention(*(each.requires_grad_() for each in tensors), **options)
        return output, *torch.autograd.grad(output.square().sum(), tensors)

    with sdpa_kernel(backend):
        on_device = results([each.cuda() for each in given])
    with sdpa_kernel(SDPBackend.MATH):
        on_cpu = results([each.float() for each in given])
    for pair in zip(on_device, on_cpu):
        close(*pair, 2e-2)


def test_random_numbers_follow_the_cuda_generator_alone():
    torch.manual_seed(3)
    cpu_state = torch.get_rng_state()
    first, second = torch.rand(5, device="cuda"), torch.rand(5, device="cuda")
    assert not torch.equal(first, second)
    assert torch.equal(torch.get_rng_state(), cpu_state)
    assert torch.equal(torch.rand(5, device="cuda", generator=torch.Generator("cuda").manual_seed(3)), first)


def test_an_output_is_resized():
    x = torch.arange(6.0, device="cuda")
    for out in (torch.empty(0, device="cuda"), torch.empty(6, device="cuda")):
        close(torch.add(x, 1, out=out), torch.arange(1.0, 7))
    close(torch.nonzero(x, out=torch.empty(0, dtype=torch.long, device="cuda")), torch.arange(1, 6)[:, None])


def test_a_number_in_the_place_of_a_tensor():
    x = torch.arange(-3, 3)
    close(x.cuda().remainder(2) + x.cuda().fmod(2.5) + 2 ** x.cuda().abs(), x.remainder(2) + x.fmod(2.5) + 2 ** x.abs())


def test_streams_and_pinned_memory():
    side, pinned = torch.cuda.Stream(), torch.empty(4, pin_memory=True)
    x = torch.ones(4, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        pinned.copy_(x * 3, non_blocking=True)
    side.synchronize()
    assert pinned.tolist() == [3] * 4


@pytest.mark.ptxemu_finding("race", match="aten::")
def test_operators_in_two_streams_need_an_order():
    x = torch.zeros(4, device="cuda")
    torch.cuda.synchronize()
    x += 1
    with torch.cuda.stream(torch.cuda.Stream()):
        x += 1
    torch.cuda.synchronize()


def test_a_graph_runs_its_operators_at_each_replay():
    x, weight = torch.zeros(2, 2, device="cuda"), torch.eye(2, device="cuda") * 2
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        y, noise = (x @ weight).sum(0), torch.rand(3, device="cuda")
    assert x.sum().item() == 0
    graph.replay()
    first_noise = noise.clone()
    graph.replay()
    assert y.tolist() == [8, 8]
    assert not torch.equal(noise, first_noise)


def test_a_tensor_made_in_a_capture_is_there_before_any_replay():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        given = torch.empty(2, device="cuda")
        doubled = (given.clone() * 2).clone()
    given.fill_(3)
    graph.replay()
    del graph
    assert doubled.tolist() == [6, 6]


@pytest.mark.ptxemu_finding("not-implemented", match="aten::_weight_int4pack_mm")
def test_an_operator_with_no_cpu_kernel_is_refused_by_name():
    x = torch.zeros(8, 8, device="cuda")
    with pytest.raises(NotImplementedError):
        torch._weight_int4pack_mm(x, x, 32, x)


def test_what_a_gpu_refuses_is_refused():
    x = torch.ones(2, 2, device="cuda")
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(2, 2)
    with pytest.raises(RuntimeError, match="same dtype"):
        x.half() @ x


def test_an_old_release_is_refused_by_name(under_exec, tmp_path):
    (tmp_path / "torch.py").write_text(
        "from types import SimpleNamespace as N\n"
        "__version__, version, cuda = '2.1.0', N(cuda='12.1'), N(_lazy_call=lambda start: start())\n"
    )
    status, output = under_exec("import torch")
    assert status == 1
    assert "the operators of PyTorch 2.1.0 cannot run on the host" in output


@pytest.mark.slow
def test_an_extension_is_emulated_and_may_call_cublas(under_exec):
    status, output = under_exec(
        '''
        import torch
        from torch.utils.cpp_extension import load_inline

        load_inline("twice", [], """
        #include <ATen/core/Tensor.h>
        #include <ATen/cuda/CUDAContextLight.h>
        #include <torch/library.h>
        __global__ void add_one(float* x) { x[threadIdx.x] += 1; }
        TORCH_LIBRARY(own, library) {
          library.def("run", [](at::Tensor x, int64_t count) {
            const float two = 2;
            cublasSscal(at::cuda::getCurrentCUDABlasHandle(), x.numel(), &two, x.data_ptr<float>(), 1);
            add_one<<<1, count>>>(x.data_ptr<float>());
          });
        }""", is_python_module=False, no_implicit_headers=True, build_directory=".", extra_ldflags=["-lcublas"])
        x = torch.ones(3, device="cuda")
        torch.ops.own.run(x, 3)
        print(x.tolist())
        torch.ops.own.run(x, 4)
        '''
    )
    assert "[3.0, 3.0, 3.0]" in output
    assert "out-of-bounds read of 4 bytes in add_one" in output
    assert status == 1
