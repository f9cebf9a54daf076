"""Libraries of GPU arrays over the fake driver's memory, in each dialect of DLPack."""

import ctypes
import weakref
from ctypes import (
    CFUNCTYPE, POINTER, c_int, c_int32, c_int64, c_uint8, c_uint32, c_uint64, c_void_p,
)

import cuwright as cw
import numpy as np

CUDA, ROCM = 2, 10
Deleter = CFUNCTYPE(None, c_void_p)
Describe = CFUNCTYPE(c_int, ctypes.py_object, c_void_p)
Export = CFUNCTYPE(c_int, ctypes.py_object, POINTER(c_void_p))
GetStream = CFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))


def record(*fields):
    return type("Record", (ctypes.Structure,), {"_fields_": fields})


Tensor = record(
    ("data", c_void_p), ("device", 2 * c_int32), ("ndim", c_int32), ("dtype", 4 * c_uint8),
    ("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("offset", c_uint64),
)
Unversioned = record(("tensor", Tensor), ("context", c_void_p), ("deleter", Deleter))
Versioned = record(
    ("version", 2 * c_uint32), ("context", c_void_p), ("deleter", Deleter), ("flags", c_uint64),
    ("tensor", Tensor),
)
Exchange = record(
    ("version", 2 * c_uint32), ("older", c_void_p), ("allocate", c_void_p), ("export", Export),
    ("to_python", c_void_p), ("describe", Describe), ("stream", GetStream),
)

exported = {}  # by address, until their deleter is called
delete = Deleter(lambda address: exported.pop(address) and None)


def capsule(address, name):
    make = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
    return make(("PyCapsule_New", ctypes.pythonapi))(address, name, None)


class Memory:
    def __init__(self, context, shape=(1,), dtype="i4", strides=None, device=(CUDA, 0), flags=0):
        self.shape, self.strides, self.device, self.flags = shape, strides, device, flags
        self.dtype = np.dtype(dtype)
        self.buffer = cw.Buffer(context, 1024)
        self.alive = weakref.ref(self)

    @property
    def word(self):
        """The first, which is 64 bytes into its memory."""
        return int.from_bytes(self.buffer.read(64, 4), "little")

    def export(self, managed):
        def integers(values):
            return None if values is None else (len(values) * c_int64)(*values)

        dtype = "iuf".index(self.dtype.kind), 8 * self.dtype.itemsize, 1, 0
        shape, strides = integers(self.shape), integers(self.strides)
        data = self.buffer.address
        managed.tensor = Tensor(data, self.device, len(self.shape), dtype, shape, strides, 64)
        managed.deleter = delete
        exported[ctypes.addressof(managed)] = self, managed
        return ctypes.addressof(managed)


class Old(Memory):
    """Its __dlpack__ is older than version 1.0."""

    def __dlpack__(self, stream=None):
        return capsule(self.export(Unversioned()), b"dltensor")


class New(Old):
    def __dlpack__(self, stream=None, max_version=None):
        return capsule(self.export(Versioned((1, 0), flags=self.flags)), b"dltensor_versioned")


def library_with_a_stream(package):
    """A type that has only the table of C functions. `asked` counts requests for its stream."""

    def export(array, out):
        out[0] = array.export(Versioned((1, 3), flags=array.flags))
        return 0

    def describe(array, out):
        array.described = exported.pop(array.export(Versioned()))[1]
        ctypes.memmove(out, ctypes.byref(array.described.tensor), ctypes.sizeof(Tensor))
        return 0

    def get_stream(device_type, device, out):
        Fast.asked += 1
        out[0] = Fast.stream
        return 0

    class Fast(Memory):
        __module__ = package
        asked = stream = 0
        table = Exchange((1, 3), None, None, Export(export), None, Describe(describe))
        table.stream = GetStream(get_stream)
        __dlpack_c_exchange_api__ = capsule(ctypes.addressof(table), b"dlpack_exchange_api")
        __dlpack__ = None

    return Fast


# The arrays of the last two get the shortcuts that those of the real libraries allow.
Fast, LikeTorch, LikeCupy = map(library_with_a_stream, ("fast", "torch", "cupy"))
