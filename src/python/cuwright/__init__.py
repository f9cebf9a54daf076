"""Loads prebuilt CUDA code, finds its kernels and constants by name, and runs them as graphs.

    import cuwright as cw

    context = cw.Context()
    module = cw.Module(context, "blas.fatbin")
    graph = cw.Graph(context)
    x, factor, count = graph.input("x"), graph.input("factor", 1.0), graph.input("count", 0)
    graph.run(module["scale"], count, factor, x, x, threads=count, block=256)
    graph.instantiate().launch(x=tensor, factor=2, count=tensor.numel())

Arrays of PyTorch, CuPy and JAX are device memory, and NumPy's are host memory. docs/python.md is
the manual, and the comments in cuwright.h have every rule."""

from . import _core
from ._buffer import Buffer
from ._context import Context, Event, Stream, driver_info
from ._enums import (
    Access, AddressMode, FaultKind, Feature, Filter, Format, NodeKind, ParamKind, Space, Status,
    Texel, Unidentified,
)
from ._errors import (
    ContainedFaultError, CuwrightWarning, Error, MismatchError, NoDeviceError, NotFoundError,
)
from ._exec import Exec
from ._graph import Graph
from ._image import Image, resolve, shorten_name
from ._inputs import Input
from ._job import Job
from ._module import Extent, Kernel, Module, Symbol
from ._records import (
    Analysis, ContextInfo, DriverInfo, Fault, FunctionInfo, InputUse, JobInfo, KernelInfo, NodeInfo,
    Param, Span, Step, SymbolInfo, Target, Unit, VariableInfo,
)
from ._reports import Profile, Schedule
from ._spelling import (
    ScalarType, device, f32, f64, host, i8, i16, i32, i64, in_, inout, out, slice_of, struct,
    surface_object, texture_object, u8, u16, u32, u64, unchecked, unset,
)
from ._values import Integer, Memory, Value

__all__ = [
    "Access", "AddressMode", "Analysis", "Buffer", "ContainedFaultError", "Context", "ContextInfo",
    "CuwrightWarning", "DriverInfo", "Error", "Event", "Exec", "Extent", "Fault", "FaultKind",
    "Feature", "Filter", "Format", "FunctionInfo", "Graph", "Image", "Input", "InputUse", "Integer",
    "Job", "JobInfo", "Kernel", "KernelInfo", "Memory", "MismatchError", "Module", "NoDeviceError",
    "NodeInfo", "NodeKind", "NotFoundError", "Param", "ParamKind", "Profile", "ScalarType",
    "Schedule", "Space", "Span", "Status", "Step", "Stream", "Symbol", "SymbolInfo", "Target",
    "Texel", "Unidentified", "Unit", "Value", "VariableInfo", "device", "driver_info", "f32", "f64",
    "host", "i16", "i32", "i64", "i8", "in_", "inout", "out", "resolve", "shorten_name", "slice_of",
    "struct", "surface_object", "texture_object", "u16", "u32", "u64", "u8", "unchecked", "unset",
]

__version__ = f"{_core.VERSION // 10**6}.{_core.VERSION // 1000 % 1000}.{_core.VERSION % 1000}"
