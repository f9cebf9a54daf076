"""An operator for PyTorch: a kernel that nvcc built and one that Triton compiles, as one graph.

Device code: modules/soft_cap.cu"""

from ctypes import byref, c_float, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path

import torch
import triton
import triton.language as tl
from cuwright import ConstantDesc, ContextDesc, KernelDesc, KernelInfo, Library, Value

BUILD = Path(__file__).resolve().parents[2]
ROWS, COLUMNS = 4096, 1000

cw = Library(BUILD / "src" / "libcuwright.so")


@triton.jit
def softmax(out: tl.tensor, logits: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    place = tl.program_id(0) * columns + column
    row = tl.load(logits + place, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + place, powers / tl.sum(powers, axis=0), mask=column < columns)


def memory(tensor: torch.Tensor) -> Value:
    if not (tensor.is_cuda and tensor.is_contiguous()):
        raise ValueError("the tensor must be contiguous, and on the GPU")
    return cw.value("device", c_void_p(tensor.data_ptr()), c_size_t(tensor.nbytes))


def add_kernel(graph: c_void_p, args: list[Value], **fields: object) -> None:
    desc = KernelDesc(args=(Value * len(args))(*args), arg_count=len(args), **fields)
    cw.call("graph_add_kernel", graph, desc, None)


def add_triton_kernel(
    context: c_void_p,
    graph: c_void_p,
    kernel: triton.compiler.CompiledKernel,
    programs: int,
    args: list[Value],
) -> None:
    about = kernel.metadata
    if about.global_scratch_size or about.profile_scratch_size or about.num_ctas != 1:
        raise ValueError(f"{about.name} needs scratch memory or clusters")
    ptx: bytes = kernel.asm["ptx"].encode()  # unlike the cubin, it tells what the kernel touches
    image = cw.create("image_open_memory", ptx, c_size_t(len(ptx)), None)
    module = cw.create("module_load_images", context, byref(image), c_size_t(1), None)

    # Triton appends pointers to scratch memory, and how many depends on its release.
    info = KernelInfo()
    cw.call("image_get_kernel", image, c_size_t(0), c_size_t(0), info)
    add_kernel(
        graph,
        args + [cw.value("null")] * (info.param_count - len(args)),
        module=module,
        kernel=about.name.encode(),
        grid=(programs,),
        block=(32 * about.num_warps,),
        shared_bytes=about.shared,
    )
    cw.call("module_release", module)
    cw.call("image_release", image)


class CappedSoftmax:
    """softmax(cap * tanh(logits / cap)) over each row of a ROWS by COLUMNS tensor of float32."""

    def __init__(self) -> None:
        self.context = cw.create("context_create", ContextDesc(device=torch.cuda.current_device()))
        graph = cw.create("graph_create", self.context, None)
        self.logits = cw.declare("graph_add_input", graph, b"logits", cw.value("null"))
        self.out = cw.declare("graph_add_input", graph, b"out", cw.value("null"))
        self.cap = cw.declare("graph_add_input", graph, b"cap", cw.value("f32", c_float(1)))
        capped = cw.declare("graph_add_buffer", graph, b"capped", c_size_t(4 * ROWS * COLUMNS))

        path = BUILD / "modules" / "soft_cap.fatbin"
        module = cw.create("module_load_file", self.context, bytes(path), None)
        constant = ConstantDesc(module=module, symbol=b"cap", value=self.cap)
        cw.call("graph_add_constant", graph, constant, None)
        count = cw.value("u32", c_uint32(ROWS * COLUMNS))
        args = [capped, self.logits, count]
        add_kernel(graph, args, module=module, kernel=b"soft_cap", threads=(count,), block=(256,))

        # Compiled from a signature, it assumes nothing of the arguments' values or alignment.
        source = triton.compiler.ASTSource(
            softmax,
            signature={"out": "*fp32", "logits": "*fp32", "columns": "i32", "BLOCK": "constexpr"},
            constexprs={"BLOCK": triton.next_power_of_2(COLUMNS)},
        )
        args = [self.out, capped, cw.value("i32", c_int32(COLUMNS))]
        add_triton_kernel(self.context, graph, triton.compile(source), ROWS, args)

        self.exec = cw.create("graph_instantiate", graph, None)
        cw.call("graph_release", graph)
        cw.call("module_release", module)

    def __call__(self, logits: torch.Tensor, cap: float) -> torch.Tensor:
        """Queues the work and returns, as an operator of PyTorch's does."""
        if logits.shape != (ROWS, COLUMNS) or logits.dtype != torch.float32:
            raise ValueError(f"logits must be {ROWS} by {COLUMNS}, of float32")
        out = torch.empty_like(logits)
        cw.call("exec_set", self.exec, self.logits, memory(logits))
        cw.call("exec_set", self.exec, self.out, memory(out))
        cw.call("exec_set", self.exec, self.cap, cw.value("f32", c_float(cap)))
        handle = c_void_p(torch.cuda.current_stream().cuda_stream)
        stream = cw.create("stream_borrow", self.context, handle)
        try:
            cw.call("exec_launch", self.exec, stream, None)
        finally:
            cw.call("stream_release", stream)
        return out

    def close(self) -> None:
        cw.call("exec_release", self.exec)
        cw.call("context_release", self.context)


def reference(logits: torch.Tensor, cap: float) -> torch.Tensor:
    """The same from PyTorch's own operators."""
    return torch.softmax(cap * torch.tanh(logits / cap), dim=1)
