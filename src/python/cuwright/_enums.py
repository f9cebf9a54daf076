"""The enums of cuwright.h, with their prefixes left out."""

from enum import IntEnum, IntFlag


class Status(IntEnum):
    """The kind of a failure."""

    OK = 0
    INVALID = 1
    NO_MEMORY = 2
    IO = 3
    BAD_IMAGE = 4
    NO_TARGET = 5
    COMPILE = 6
    NOT_FOUND = 7
    AMBIGUOUS = 8
    MISMATCH = 9
    LIMIT = 10
    UNSUPPORTED = 11
    NO_DEVICE = 12
    DRIVER = 13
    FAULT = 14
    IN_CALLBACK = 15
    FORKED = 16
    CAPTURE = 17
    STRAY_WRITE = 18
    BAD_JOB = 19
    WRONG_RESULT = 20
    CONTAINED_FAULT = 21


class Format(IntEnum):
    """What a target of an image is made of."""

    PTX = 1
    CUBIN = 2
    LTO = 3


class Space(IntEnum):
    """Whether a variable is __constant__, __device__ or __managed__."""

    CONSTANT = 1
    GLOBAL = 2
    MANAGED = 3


class Unidentified(IntEnum):
    """How a kernel reaches memory that cannot be traced to a parameter or a variable."""

    NONE = 0
    LOADED_POINTER = 1
    COMPUTED_ADDRESS = 2
    TEXTURE = 3
    SURFACE = 4
    TENSOR_MAP = 5
    DEVICE_RUNTIME = 6


class ParamKind(IntEnum):
    """What a kernel's parameter is, by its type or else by its use in the PTX."""

    UNKNOWN = 0
    INTEGER = 1
    FLOAT = 2
    POINTER = 3
    STRUCT = 4
    HANDLE = 5


class Access(IntFlag):
    """What a kernel may do through a pointer. With UNKNOWN it may do more."""

    READ = 1
    WRITTEN = 2
    UNKNOWN = 4


class Feature(IntFlag):
    """What some devices or drivers lack."""

    ALLOC_NODES = 1
    MANAGED_VARIABLES = 2
    PAGEABLE_ARGUMENTS = 4
    CLUSTERS = 8
    COOPERATIVE = 16
    CONDITIONALS = 32
    SWITCH = 64
    CAPTURED_ALLOCS = 128
    OVERLAP = 256


class NodeKind(IntEnum):
    """What a node does."""

    KERNEL = 1
    CONSTANT = 2
    COPY = 3
    FILL = 4
    HOST = 5
    ALLOC = 6
    FREE = 7
    EVENT_RECORD = 8
    EVENT_WAIT = 9
    CAPTURE = 10
    SUBGRAPH = 11
    IF = 12
    SWITCH = 13
    WHILE = 14


class FaultKind(IntEnum):
    """The mistake that a contained kernel made."""

    OUT_OF_BOUNDS = 1
    READ_ONLY = 2
    MISALIGNED = 3
    TRAP = 4
    ASSERT = 5
    STACK = 6
    TIME_LIMIT = 7
    CONTROL_FLOW = 8


class Texel(IntEnum):
    """The type of each channel of a texture."""

    U8 = 1
    I8 = 2
    U16 = 3
    I16 = 4
    U32 = 5
    I32 = 6
    F16 = 7
    F32 = 8


class Filter(IntEnum):
    """How a texture is read between texels."""

    POINT = 0
    LINEAR = 1


class AddressMode(IntEnum):
    """What lies outside a texture."""

    CLAMP = 0
    BORDER = 1
    WRAP = 2
    MIRROR = 3


# The package takes the rest as keyword arguments, or works them out.


class ValueKind(IntEnum):
    """A cw_value_kind."""

    NONE = 0
    I8 = 1
    U8 = 2
    I16 = 3
    U16 = 4
    I32 = 5
    U32 = 6
    I64 = 7
    U64 = 8
    F32 = 9
    F64 = 10
    BYTES = 11
    NULL = 12
    DEVICE = 13
    HOST = 14
    BUFFER = 15
    VARIABLE = 16
    GRAPH_BUFFER = 17
    ALLOCATION = 18
    UNSET = 19
    INPUT = 20
    STRUCT = 21
    DERIVED = 22
    TEXTURE = 23
    SURFACE = 24


class MatchKind(IntEnum):
    """A cw_match_kind."""

    KERNEL = 1
    VARIABLE = 2


class ImageFlag(IntFlag):
    """A cw_image_flag."""

    DESCRIBE_ONLY = 1


class ContextFlag(IntFlag):
    """A cw_context_flag."""

    STRICT = 1


class EventFlag(IntFlag):
    """A cw_event_flag."""

    TIMING = 1


class BufferFlag(IntFlag):
    """A cw_buffer_flag."""

    HOST = 1
    GUARDED = 2
    IPC = 4


class ModuleFlag(IntFlag):
    """A cw_module_flag."""

    OVERLAP_LAUNCHES = 1
    LTO = 2
    CONTAIN_FAULTS = 4


class TextureFlag(IntFlag):
    """A cw_texture_flag."""

    NORMALIZED_COORDINATES = 1
    NORMALIZED_FLOAT = 2


class KernelFlag(IntFlag):
    """A cw_kernel_flag."""

    NO_GLOBALS = 1
    COOPERATIVE = 2
    PROGRAMMATIC = 4


class ExecFlag(IntFlag):
    """A cw_exec_flag."""

    CHECKED = 1
    IN_ORDER = 2
    OUTLIVES_CAPTURES = 4
    FUSE = 8


class TimeFlag(IntFlag):
    """A cw_time_flag."""

    COLD = 1


class JobFlag(IntFlag):
    """A cw_job_flag."""

    DESCRIBE_ONLY = 1
    CONTAIN_FAULTS = 2
