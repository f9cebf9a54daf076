"""The arrays and streams of PyTorch, CuPy and JAX."""

import gc
import subprocess
import sys

import cuwright as cw
import numpy as np
import pytest

COUNT = 1 << 16


@pytest.fixture
def add(probes, graph):
    """y = x + amount, over ints."""
    args = graph.input("y"), graph.input("x"), graph.input("amount", 0), graph.input("count", COUNT)
    graph.run(probes["add"], *args, threads=args[-1], block=256)
    return graph


def ramp(torch):
    return torch.arange(COUNT, dtype=torch.int32, device="cuda")


def test_it_runs_on_pytorchs_current_stream(torch, add, gate):
    executable, x, y = add.instantiate(), ramp(torch), ramp(torch)
    x.add_(0), y.mul_(1), torch.cuda.synchronize()  # a first use of a kernel waits for the device
    for stream in torch.cuda.Stream(), torch.cuda.default_stream():
        with torch.cuda.stream(stream):
            gate.close()
            x.add_(1)
            executable.launch(x=x, y=y, amount=5)
            y.mul_(2)
            assert not executable.poll()
            gate.open()
            assert torch.equal(y, 2 * (x + 5))


def test_it_runs_on_cupys_current_stream(cupy, add, gate):
    executable, x = add.instantiate(), cupy.arange(COUNT, dtype=cupy.int32)
    y = x.copy()
    x += 0
    y *= 1
    for _ in range(3):
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            gate.close(stream)
            x += 1
            executable.launch(x=x, y=y, amount=5)
            y *= 2
            assert not executable.poll()
            gate.open()
            assert (y == 2 * (x + 5)).all()


def test_jax_arrays_are_read_once_they_are_ready(context, jax, add):
    jnp, executable, y = jax.numpy, add.instantiate(), cw.Buffer(context, 4 * COUNT)
    ones = jnp.ones((8192, 8192), jnp.float32)
    for amount in range(3):
        x = (ones @ ones @ ones).ravel()[:COUNT].astype(jnp.int32) + amount
        executable.launch(x=x, y=y, amount=amount)
        executable.wait()
        assert (jnp.asarray(y).view(jnp.int32) == 8192**2 + 2 * amount).all()
    with pytest.raises(ValueError, match="read-only"):
        executable.launch(y=x)
    with pytest.raises(TypeError, match="not of bfloat16"):
        executable.launch(x=jnp.zeros(2 * COUNT, jnp.bfloat16))


def test_wrong_tensors_are_refused(torch, cupy, add):
    executable, x = add.instantiate(), ramp(torch)
    executable.launch(x=x, y=x)
    for wrong, error, words in [
        (x.float(), TypeError, "int const\\*.* not of float32"),
        (cupy.zeros(COUNT), TypeError, "not of float64"),
        (x.view(256, -1).T, ValueError, "not contiguous"),
        (cupy.asarray(x)[::-1], ValueError, "not contiguous"),
        (x[:1].expand(COUNT), ValueError, "not contiguous"),
        (x.cpu(), cw.Error, "pinned"),
        (x.to("meta"), (BufferError, RuntimeError), "meta"),
        (x.to_sparse(), (BufferError, RuntimeError), "(?i)sparse|strided|storage"),
        (x.to(torch.complex64).conj(), BufferError, "conj"),
    ]:
        if words == "pinned" and cw.Feature.PAGEABLE_ARGUMENTS in cw.Context().info.features:
            continue
        with pytest.raises(error, match=words):
            executable.launch(x=wrong)
    with torch.cuda.stream(torch.cuda.Stream()), pytest.raises(ValueError, match="streams"):
        executable.launch(x=x, y=cupy.asarray(x))


def test_views_parameters_empty_and_pinned_tensors(torch, add, probes):
    executable, x = add.instantiate(), ramp(torch)
    pinned = torch.zeros(10, dtype=torch.int32).pin_memory()
    executable.launch(x=x[:0], y=x[:0], count=0)
    executable.launch(x=x[100:110], y=pinned, count=10, amount=1)
    executable.wait()
    assert pinned.tolist() == list(range(101, 111))
    weight = torch.nn.Parameter(torch.full((1,), 3.0, device="cuda"))
    probes["scale"].launch(weight, 2, grid=1, block=1)
    assert weight.item() == 6


def test_tensors_outlive_their_launches_and_no_more(torch, add, gate):
    executable, y = add.instantiate(), ramp(torch)
    executable.launch(x=ramp(torch), y=y)
    executable.wait()
    gc.collect()
    before, side = torch.cuda.memory_allocated(), torch.cuda.Stream()
    sources = [ramp(torch) for _ in range(40)]
    torch.cuda.synchronize()
    gate.close(side)
    while sources:
        executable.launch(x=sources.pop(), stream=side)
    assert torch.cuda.memory_allocated() >= before + 39 * 4 * COUNT
    gate.open()
    executable.wait()
    assert torch.cuda.memory_allocated() == before and torch.equal(y, ramp(torch))


def test_a_captured_graph_keeps_its_tensors_and_the_exec_can_go(context, torch, add, probes):
    executable, y, word = add.instantiate(), ramp(torch), ramp(torch)
    x, captured = ramp(torch) * 3, torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        executable.launch(x=x, y=y, amount=1)
        probes["store"].launch(word, 8, grid=1, block=1)
    executable.close()
    add.close()
    del x
    others = [torch.zeros_like(y) for _ in range(8)]  # one would get the memory of x
    captured.replay()
    assert torch.equal(y, 3 * ramp(torch) + 1) and word[0] == 8 and others


def test_a_capture_node_takes_cupys_work(context, cupy, graph):
    def double(stream, memory):
        with cupy.cuda.Stream.from_external(cw_stream(stream)):
            items = cupy.asarray(memory).view(cupy.int32)
            cupy.add(items, items, out=items)

    def cw_stream(handle):
        return type("Stream", (), {"__cuda_stream__": lambda self: (0, handle)})()

    data = cupy.arange(8, dtype=cupy.int32)
    cupy.add(data, data, out=data)
    result = np.zeros(8, np.int32)
    graph.capture(double, data)
    graph.copy(result, data)
    executable = graph.instantiate()
    executable.launch()
    executable.wait()
    assert list(result) == list(range(0, 32, 4))


def run_example(built, *words):
    command = [sys.executable, built / "examples/python" / words[0], *words[1:]]
    return subprocess.check_output(command, text=True)


def test_the_fused_operator_matches_eager_pytorch_and_is_captured(torch, built):
    output = run_example(built, "fused_operator.py")
    assert "direct: 5 of 5" in output and "torch.cuda.graph: 5 of 5" in output
    assert "fused kernel: standardize + leaky_relu + scale + clamp" in output


def test_a_triton_kernel_runs_beside_one_of_nvccs(triton, built):
    assert run_example(built, "capped_softmax.py").count("3 of 3") == 2
