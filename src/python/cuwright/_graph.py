"""Graphs. Each method that adds a node fills the descriptor of that kind in cuwright.h."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias

from . import _callbacks, _core, _numbers
from ._callbacks import Function, HostFunction, add_derived
from ._context import Context, Device, Event, device_of
from ._enums import AddressMode, ExecFlag, Filter, ParamKind, Texel, TextureFlag, ValueKind
from ._exec import Exec, Needs
from ._inputs import Input, InputTable, Slots
from ._module import Extent, Kernel, Module, Symbol, describe_uses
from ._object import Object, Path, flags, handle_of
from ._records import InputUse, NodeInfo, make
from ._reports import Schedule
from ._spelling import ScalarType, unset
from ._values import (
    ANYWHERE, MEMORY, WRITTEN_MEMORY, Integer, Place, Value, check_copy, convert, to_value,
)

After: TypeAlias = int | Sequence[int]
Bind: TypeAlias = Mapping[str, object] | None

_UNSET = unset()


def _place_for_items(item_type: str | None) -> Place:
    """That of a number which is to fill an array."""
    if item_type in ("float16", "bfloat16"):
        return Place(type="__half" if item_type == "float16" else "__nv_bfloat16")
    if item_type is None:
        return ANYWHERE
    name = item_type.replace("bool", "u8")
    name = name.replace("uint", "u").replace("int", "i").replace("float", "f").upper()
    if name in ValueKind.__members__:
        return Place(scalar=ValueKind[name])
    return Place(ParamKind.STRUCT, 8)  # which refuses a plain number, as no scalar is such an item


class Graph(Object):
    """Nodes that compute what they would one at a time, in the order added.

    Edges come from the memory that each node touches, so independent nodes run side by side. Every
    method that adds a node returns its number, and takes these keywords:

    name      for messages, and for the inputs of a graph inside this one
    after     earlier nodes that it must follow, although no memory says so
    enabled   an integer or an input: while it is 0 or False, the node does nothing

    Memory is an array, a Buffer, a Symbol, an input, or what `buffer` and the like give. The graph
    keeps its arrays alive, and reads or writes them when it runs."""

    def __init__(self, context: Context, name: str | None = None) -> None:
        device, needs = device_of(context), Needs()
        handle = _core.graph_create(device.context, {"name": name, "user": needs.arrays})
        self._adopt(device, needs, handle)

    def _adopt(self, device: Device, needs: Needs, handle: _core.Handle) -> None:
        self._device = device
        self._needs = needs
        self._handle = handle
        self._inputs = InputTable(handle, device.ordinal)

    @classmethod
    def _wrap(cls, device: Device, needs: Needs, handle: _core.Handle) -> Self:
        self = cls.__new__(cls)
        self._adopt(device, needs, handle)
        return self

    def _completed(self) -> _core.Handle:
        """The handle, for a call that looks at the whole graph."""
        self._inputs.complete()
        return self._handle

    def _keep(self, value: Value) -> Value:
        if value._has_arrays:
            self._needs.arrays.append(value._raw)
            self._needs.libraries |= value._libraries
        return value

    def _convert(self, given: object, place: Place, what: str) -> Value:
        given = self._inputs.adapted(given, place)
        return self._keep(convert(given, place, self._device.ordinal, what))

    def _raw(self, given: object, place: Place, what: str) -> _core.Value:
        return self._convert(given, place, what)._raw

    def _optional(self, **given: object) -> dict[str, Any]:
        """For integers whose default is None."""
        present = {name: each for name, each in given.items() if each is not None}
        return {name: self._raw(each, ANYWHERE, name) for name, each in present.items()}

    def _arguments(self, args: Sequence[object]) -> list[_core.Value]:
        """For a Python function, which must get a plain float back with all its digits."""
        values = []
        for index, arg in enumerate(args):
            is_float = type(arg._plain if isinstance(arg, Input) else arg) is float
            place = Place(size=8) if is_float else ANYWHERE
            values.append(self._raw(arg, place, f"argument {index}"))
        return values

    def _head(self, name: str | None, after: After, enabled: object = None) -> dict[str, Any]:
        nodes = after if isinstance(after, Sequence) else [after]
        return {"name": name, "after": nodes} | self._optional(enabled=enabled)

    # ---- Values

    def input(self, name: str, initial: object = _UNSET) -> Input:
        """Makes a value that each exec can change: a number, bytes, or by default memory.

        A plain number takes the type of the parameter or variable that first uses it. Failing that
        it is an i32 or an f32. Later uses get it converted where nothing is lost. To choose the
        type, give `cuwright.f64(0)` or a NumPy scalar."""
        if type(initial) in (bool, int, float):
            return self._inputs.add_number(name, initial)
        return self._inputs.add(name, self._convert(initial, ANYWHERE, f"input {name!r}"))

    def buffer(self, name: str | None, size: SupportsIndex) -> Value:
        """Makes `size` bytes of which each exec has its own. They start as zeros, and last."""
        if isinstance(size, (Input, Value)):
            raise TypeError("a buffer's size is fixed; Graph.array has one that follows inputs")
        return Value(_core.graph_add_buffer(self._handle, name, size))

    def array(self, name: str | None, item_size: int, *counts: Integer) -> Value:
        """Makes a buffer whose size follows inputs. A new size leaves its contents undefined."""
        values = [self._raw(count, ANYWHERE, "a count") for count in counts]
        desc = {"name": name, "item_size": item_size, "counts": values}
        return Value(_core.graph_add_array(self._handle, desc))

    def slice(self, memory: object, offset: Integer, size: Integer) -> Value:
        """Makes a slice whose offset and size, in bytes, follow inputs."""
        whole = self._convert(memory, MEMORY, "memory")
        bounds = self._raw(offset, ANYWHERE, "offset"), self._raw(size, ANYWHERE, "size")
        return whole._with(_core.graph_add_slice(self._handle, whole._raw, *bounds))

    def derived(
        self, function: Function, *args: object, result: ScalarType | int, name: str | None = None
    ) -> Value:
        """Makes a value that `function` computes from the present values of `args`.

        `result` is a type such as `cuwright.u32`, or a count of bytes. The function runs now, and
        in a launch for which an argument has changed. It must not call cuwright."""
        if not isinstance(result, (ScalarType, int)):
            raise TypeError(f"result must be such as cuwright.u32, or a size, not {result!r}")
        wanted = result._kind if isinstance(result, ScalarType) else result
        return add_derived(self._handle, name, function, self._arguments(args), wanted)

    def texture(
        self,
        memory: object,
        format: Texel,
        *,
        width: Integer | None = None,
        height: Integer | None = None,
        pitch: Integer | None = None,
        channels: int = 1,
        filter: Filter = Filter.POINT,
        address_mode: AddressMode | tuple[AddressMode, AddressMode] = AddressMode.CLAMP,
        normalized_coordinates: bool = False,
        normalized_float: bool = False,
        name: str | None = None,
    ) -> Value:
        """Makes a texture over memory: for tex2D with a `height`, and otherwise for tex1Dfetch."""
        bits = flags(
            TextureFlag,
            normalized_coordinates=normalized_coordinates,
            normalized_float=normalized_float,
        )
        desc = self._optional(width=width, height=height, pitch=pitch) | {
            "name": name,
            "memory": self._raw(memory, MEMORY, "memory"),
            "format": format,
            "channels": channels,
            "filter": filter,
            "address_mode": address_mode if isinstance(address_mode, tuple) else 2 * [address_mode],
            "flags": bits,
        }
        return Value(_core.graph_add_texture(self._handle, desc))

    # ---- Nodes

    def run(
        self,
        kernel: Kernel,
        *args: object,
        block: Extent,
        grid: Extent | None = None,
        threads: Extent | None = None,
        cluster: int | Sequence[int] = (),
        shared_bytes: Integer = 0,
        priority: int = 0,
        cooperative: bool = False,
        programmatic: bool = False,
        no_globals: bool = False,
        uses: Sequence[object] | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a kernel. Give its `grid` in blocks, or the `threads` that are wanted.

        Numbers convert to the types of the parameters, and arrays are checked against them. None is
        a null pointer. `uses` lists all other memory that it reaches, where its PTX cannot tell."""
        if not isinstance(kernel, Kernel):
            raise TypeError(f'a kernel such as module["name"] is needed, not {kernel!r}')
        desc = kernel._describe(
            self._raw,
            args,
            {"grid": grid, "threads": threads, "block": block},
            cluster,
            shared_bytes,
            uses,
            priority,
            cooperative=cooperative,
            programmatic=programmatic,
            no_globals=no_globals,
        )
        return _core.graph_add_kernel(self._handle, desc | self._head(name, after, enabled))

    def constant(
        self,
        module: Module,
        symbol: str,
        value: object,
        *,
        offset: int = 0,
        size: int = 0,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a write to a variable, or to `size` of its bytes from `offset` on.

        A NumPy array is copied now. Other memory means its address. For an array's contents that
        change with each launch, make an input of `array.tobytes()`."""
        if isinstance(value, Input) and getattr(value.initial, "is_on_host", False):
            raise TypeError(
                f"{symbol}: input {value.name!r} is an array's address; for its contents, start "
                "the input as array.tobytes()"
            )
        raw = self._raw(value, Symbol(module, symbol)._place(offset, size), symbol)
        desc = {"module": module._handle, "symbol": symbol, "offset": offset, "size": size}
        desc |= self._head(name, after, enabled) | {"value": raw}
        return _core.graph_add_constant(self._handle, desc)

    def copy(
        self,
        to: object,
        source: object,
        *,
        width: Integer | None = None,
        height: Integer | None = None,
        to_pitch: Integer | None = None,
        from_pitch: Integer | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a copy of memory, a number or bytes. A `width` in bytes and `height` make it 2D."""
        target = self._convert(to, WRITTEN_MEMORY, "to")
        place = to._place(0, 0) if isinstance(to, Symbol) else _place_for_items(target._item_type)
        if not _numbers.is_number(source.initial if isinstance(source, Input) else source):
            place = ANYWHERE
        origin = self._convert(source, place, "source")
        check_copy(target, origin)
        desc = {"to": target._raw, "from": origin._raw}
        desc |= self._optional(width=width, height=height, to_pitch=to_pitch, from_pitch=from_pitch)
        return _core.graph_add_copy(self._handle, desc | self._head(name, after, enabled))

    def fill(
        self,
        to: object,
        value: object = None,
        *,
        width: Integer | None = None,
        height: Integer | None = None,
        pitch: Integer | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a fill, by default with zero bytes, and 2D as for `copy`.

        A plain number converts to the items of an array. In other memory it is an i32 or an f32,
        and an input that is later set to an array must have such items."""
        target = self._convert(to, WRITTEN_MEMORY, "to")
        desc = self._optional(width=width, height=height, pitch=pitch) | {"to": target._raw}
        if value is not None and not (type(value) is int and value == 0):
            desc["value"] = self._raw(value, _place_for_items(target._item_type), "value")
        return _core.graph_add_fill(self._handle, desc | self._head(name, after, enabled))

    def host(
        self,
        function: Function,
        *args: object,
        uses: Sequence[object] | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a call of `function(*args)` on a thread of the driver's, with the launch's values.

        It must not use CUDA or cuwright. Its exception is raised by the exec's next launch, wait or
        poll. Unless `uses` lists its other memory, it is ordered against every other node."""
        callback = HostFunction(function)
        desc = self._head(name, after, enabled) | {"callback": callback}
        desc |= {"args": self._arguments(args), "uses": describe_uses(uses, self._raw)}
        node = _core.graph_add_host(self._handle, desc)
        self._needs.host_functions[callback] = None
        return node

    def capture(
        self,
        function: Function,
        *args: object,
        uses: Sequence[object] | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds the work that `function(stream, *args)` queues on a CUstream, which is an int.

        The function runs for each exec, and again when its values change. It must not wait for the
        device, or call cuwright. `uses` is as for `host`."""
        desc = self._head(name, after, enabled) | {"callback": _callbacks.for_capture(function)}
        desc |= {"args": self._arguments(args), "uses": describe_uses(uses, self._raw)}
        return _core.graph_add_capture(self._handle, desc)

    def alloc(self, size: int, *, name: str | None = None, after: After = ()) -> tuple[Value, int]:
        """Adds device memory that lasts, within a launch, until `free`. Gives it and the node."""
        memory, node = _core.graph_add_alloc(self._handle, self._head(name, after) | {"size": size})
        return Value(memory), node

    def free(self, memory: Value, *, name: str | None = None, after: After = ()) -> int:
        """Adds the end of memory from `alloc`."""
        desc = self._head(name, after) | {"memory": to_value(memory, MEMORY)._raw}
        return _core.graph_add_free(self._handle, desc)

    def record_event(
        self,
        event: Event,
        *,
        uses: Sequence[object] | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a record of the event. `uses` is the memory that is handed over, by default all."""
        desc = {"event": handle_of(event, Event, "event"), "uses": describe_uses(uses, self._raw)}
        return _core.graph_add_event_record(self._handle, desc | self._head(name, after, enabled))

    def wait_event(
        self,
        event: Event,
        *,
        uses: Sequence[object] | None = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a wait for the event's latest record, likewise."""
        desc = {"event": handle_of(event, Event, "event"), "uses": describe_uses(uses, self._raw)}
        return _core.graph_add_event_wait(self._handle, desc | self._head(name, after, enabled))

    # ---- Graphs inside this one

    def _bind(self, name: str, given: object, bodies: Sequence["Graph"]) -> _core.Value:
        """Each body that has the input checks the value. The library refuses an unknown name."""
        value = None
        for body in bodies:
            if found := body._inputs.all().get(name):
                given = self._inputs.adapted(given, Place.like(found._initial))
                value = body._inputs.checker(found, body.node_count)(value or given)
        return self._keep(value)._raw if value else self._raw(given, ANYWHERE, name)

    def _nest(
        self,
        add: Callable[[_core.Handle, dict[str, Any]], int],
        desc: dict[str, Any],
        bind: Bind,
        bodies: Sequence["Graph | None"],
    ) -> int:
        present = [body for body in bodies if body is not None]
        desc["bind"] = [
            {"name": name, "value": self._bind(name, given, present)}
            for name, given in (bind or {}).items()
        ]
        prefix = f"{desc['name']}." if desc["name"] else ""
        unbound = {name for body in present for name in body.inputs} - set(bind or ())
        self._inputs.complete({prefix + name for name in unbound})  # the library refuses a clash
        node = add(self._handle, desc)
        for body in present:
            self._needs.arrays.append(list(body._needs.arrays))
            self._needs.libraries |= body._needs.libraries
            self._needs.host_functions |= body._needs.host_functions
        return node

    def subgraph(
        self,
        graph: "Graph",
        *,
        bind: Bind = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a copy of the graph's nodes. `bind` maps its inputs to values of this graph.

        Its other inputs become this graph's, with `name` and a dot in front."""
        desc = self._head(name, after, enabled) | {"graph": _body(graph)}
        return self._nest(_core.graph_add_subgraph, desc, bind, [graph])

    def if_(
        self,
        condition: object,
        body: "Graph",
        else_body: "Graph | None" = None,
        *,
        bind: Bind = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a branch. The condition is an integer, or four bytes that the device reads."""
        desc = self._head(name, after, enabled) | self._optional(condition=condition)
        desc |= {"body": _body(body), "else_body": _optional_body(else_body)}
        return self._nest(_core.graph_add_if, desc, bind, [body, else_body])

    def switch(
        self,
        condition: object,
        bodies: Sequence["Graph | None"],
        *,
        bind: Bind = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a choice of the body whose index is the condition. Past the last, none runs."""
        desc = self._head(name, after, enabled) | self._optional(condition=condition)
        desc["bodies"] = [_optional_body(body) for body in bodies]
        return self._nest(_core.graph_add_switch, desc, bind, bodies)

    def while_(
        self,
        body: "Graph",
        *,
        condition: object = None,
        max_iterations: Integer | None = None,
        passes: object = None,
        bind: Bind = None,
        name: str | None = None,
        after: After = (),
        enabled: Integer | None = None,
    ) -> int:
        """Adds a loop that runs until four bytes of memory are 0, or up to a limit, or both.

        `passes` is memory for a uint32 that counts the completed iterations."""
        desc = self._head(name, after, enabled) | {"body": _body(body)}
        desc |= self._optional(condition=condition, max_iterations=max_iterations)
        if passes is not None:
            desc["passes"] = self._raw(passes, WRITTEN_MEMORY, "passes")
        return self._nest(_core.graph_add_while, desc, bind, [body])

    # ---- The whole graph

    @property
    def node_count(self) -> int:
        """Nodes are numbered from 1, and those inside a node follow it."""
        count: int = _core.graph_get_info(self._handle)["node_count"]
        return count

    def node(self, number: int) -> NodeInfo:
        """Describes a node."""
        return make(NodeInfo, _core.graph_get_node(self._handle, number))

    @property
    def inputs(self) -> dict[str, Input]:
        """By name, with those that came from graphs inside this one."""
        return self._inputs.all()

    def input_uses(self, key: str | Input) -> list[InputUse]:
        """Where nodes take a memory input."""
        return self._inputs.uses(self._inputs.find(key))

    @property
    def edges(self) -> list[tuple[int, int]]:
        """Pairs of an earlier and a later node, for the inputs' initial values."""
        ends = _core.graph_get_edge_ends(self._handle)
        half = len(ends) // 2
        return list(zip(ends[:half], ends[half:]))

    def write_dot(self, path: Path) -> None:
        """Writes the nodes for Graphviz, with the reason for each edge."""
        _core.graph_write_dot(self._completed(), path)

    def save(self, path: Path) -> None:
        """Writes a job file, and the contents of the graph's memory beside it."""
        self._device.wait_for_arrays(self._device.streams.current(self._needs.libraries))
        _core.graph_save(self._completed(), path)

    def check(self, *, fuse: bool = False, in_order: bool = False) -> None:
        """Looks for the mistakes that a launch with the initial values would make, with no GPU."""
        desc = {"flags": flags(ExecFlag, fuse=fuse, in_order=in_order)}
        _core.graph_check(self._completed(), desc)

    def schedule(self, *, fuse: bool = False, in_order: bool = False) -> Schedule:
        """The steps that the nodes would become, with no GPU."""
        desc = {"flags": flags(ExecFlag, fuse=fuse, in_order=in_order)}
        return Schedule(_core.graph_get_schedule(self._completed(), desc))

    def instantiate(
        self,
        *,
        fuse: bool = False,
        in_order: bool = False,
        checked: bool = False,
        outlives_captures: bool = False,
        keep_arrays: bool = True,
    ) -> Exec:
        """Makes an exec of the nodes so far.

        fuse               merges kernels where that changes no bit of the result
        in_order           runs the nodes one after another, as a stream would
        checked            waits for each launch, and names a node that writes where it should not
        outlives_captures  promises that CUDA graphs which capture it are destroyed before it
        keep_arrays        if false, the exec lets go of a PyTorch or CuPy array once its launch is
                           queued, as their own operators do. Every launch must then give it."""
        bits = flags(
            ExecFlag,
            fuse=fuse,
            in_order=in_order,
            checked=checked,
            outlives_captures=outlives_captures,
        )
        handle = _core.graph_instantiate(self._completed(), {"flags": bits})
        slots = Slots(self._inputs, self.node_count)
        return Exec(handle, self._device, slots, self._needs, keep_arrays)


def _body(graph: Graph) -> _core.Handle:
    handle_of(graph, Graph, "a body")
    return graph._completed()


def _optional_body(graph: Graph | None) -> _core.Handle | None:
    return None if graph is None else _body(graph)
