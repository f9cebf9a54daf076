"""What the library tells about its objects. The fields are those of the structs in cuwright.h."""

from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, TypeVar, cast, get_type_hints

from ._enums import (
    Access,
    FaultKind,
    Feature,
    Format,
    NodeKind,
    ParamKind,
    Space,
    Unidentified,
)

Record = TypeVar("Record")


@cache
def _conversions(record: type) -> dict[str, type]:
    hints = get_type_hints(record).items()
    return {
        name: hint
        for name, hint in hints
        if hint is bool or (isinstance(hint, type) and issubclass(hint, Enum))
    }


def make(record: type[Record], fields: dict[str, Any], **more: object) -> Record:
    """Makes a record of a struct, whose integers become the enums and bools that it declares."""
    for name, convert in _conversions(cast(type, record)).items():
        fields[name] = convert(fields[name])
    return record(**(fields | more))


@dataclass(frozen=True)
class DriverInfo:
    """The CUDA driver. A version of 12040 is CUDA 12.4."""

    version: int
    device_count: int


@dataclass(frozen=True)
class ContextInfo:
    """A context's device, or the one that it plans for. `handle` is the CUcontext, or 0."""

    device_name: str
    handle: int
    memory_size: int
    sm: int
    features: Feature
    sm_count: int
    max_shared_bytes: int
    l2_size: int
    device: int


@dataclass(frozen=True)
class Target:
    """A unit's code for one GPU, named as nvcc does: "sm_90a", "compute_75" or "lto_90"."""

    name: str
    format: Format
    sm: int


@dataclass(frozen=True)
class KernelInfo:
    """A kernel in an image. `params` has each parameter's offset and size."""

    name: str
    signature: str
    symbol: str
    params: tuple[tuple[int, int], ...]
    unit: int
    index: int


@dataclass(frozen=True)
class VariableInfo:
    """A variable in an image. It starts as the bytes of `initial`, and then zeros."""

    name: str
    symbol: str
    size: int
    initial: bytes
    space: Space
    relocated: bool
    unit: int
    index: int


@dataclass(frozen=True)
class Unit:
    """Device code that was compiled separately. `target` is the one of `targets` described."""

    source: str | None
    targets: tuple[Target, ...]
    target: Target | None
    kernels: tuple[KernelInfo, ...]
    variables: tuple[VariableInfo, ...]
    relocatable: bool


@dataclass(frozen=True)
class Param:
    """A kernel's parameter. Its `type` is None if the kernel is extern "C"."""

    type: str | None
    kind: ParamKind
    access: Access
    size: int


@dataclass(frozen=True)
class Analysis:
    """What a kernel's PTX says about it. `incomplete` is None, or says why that is not all."""

    ptx: str | None
    incomplete: str | None
    unidentified_reason: str | None
    unidentified: Unidentified
    usable: bool
    identifiable: bool
    params: tuple[Param, ...]


@dataclass(frozen=True)
class FunctionInfo:
    """What the driver made of a kernel."""

    registers: int
    local_bytes: int
    static_shared_bytes: int
    max_shared_bytes: int
    max_threads: int
    suggested_threads: int


@dataclass(frozen=True)
class SymbolInfo:
    """A variable of a loaded module. `size` is that of one copy."""

    name: str
    symbol: str
    size: int
    copy_count: int
    space: Space


@dataclass(frozen=True)
class NodeInfo:
    """A node. `parent` is the subgraph, if, switch or while node that holds it, or 0."""

    name: str
    kind_name: str
    kind: NodeKind
    parent: int
    body: int
    inner_count: int


@dataclass(frozen=True)
class InputUse:
    """A place where a node takes an input's memory, and the type of pointer that it is used as."""

    type: str | None
    node: int
    access: Access


@dataclass(frozen=True)
class Fault:
    """The mistake of a contained kernel. Module.has_made tells whose it is."""

    module: int
    offset: int
    kind: FaultKind
    node: int
    block: tuple[int, int, int]
    thread: tuple[int, int, int]
    line: int


@dataclass(frozen=True)
class Step:
    """One node of the CUgraph: the `nodes` whose work it does, and the steps that it is `after`."""

    kind_name: str
    name: str
    nodes: tuple[int, ...]
    after: tuple[int, ...]
    ptx: str | None
    explanation: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    conditional: int
    enabled: bool


@dataclass(frozen=True)
class Span:
    """One run of one node, in seconds from the start of the first."""

    name: str
    kind_name: str
    start: float
    end: float
    node: int


@dataclass(frozen=True)
class JobInfo:
    """What a job file says of benchmarking, and the functions that it needs."""

    sweep: tuple[str, ...]
    host_functions: tuple[str, ...]
    capture_functions: tuple[str, ...]
    expectation_count: int
    bytes: float
    flops: float
    skipped: bool
