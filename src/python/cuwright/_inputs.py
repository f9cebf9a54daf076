"""A graph's inputs, and the checks of what they are set or bound to."""

from collections.abc import Callable, Container
from dataclasses import replace
from functools import partial
from typing import Any

from . import _core, _numbers
from ._callbacks import Function, add_derived
from ._enums import Access, ParamKind, Status, ValueKind
from ._errors import NotFoundError
from ._records import InputUse, make
from ._values import (
    ANYWHERE,
    MEMORY,
    Place,
    Value,
    Valued,
    check_array,
    convert,
    prefixed,
    to_python,
)


class Input(Valued):
    """A value that each exec can change. Graph.input makes one."""

    def __init__(
        self, name: str, plain: object = None, add: Callable[[Place], None] | None = None
    ) -> None:
        self.name = name
        self._plain = plain  # the Python number that it started as, or None
        self._add = add  # until the first use has given that a type
        self._value: Value
        self._initial: _core.Value
        self._node = 0

    def _value_for(self, place: Place) -> Value:
        if self._add:
            self._add(place)
        return self._value

    @property
    def initial(self) -> Any:
        """The value that it has in a new exec."""
        return self._plain if self._add else to_python(self._initial)

    @property
    def node(self) -> int:
        """The subgraph, if, switch or while node that added it, or 0."""
        return self._node

    def __repr__(self) -> str:
        return f"<cuwright.Input {self.name!r}>"


class InputTable:
    """The inputs of one graph. Its execs share it."""

    def __init__(self, graph: _core.Handle, device: int) -> None:
        self._graph = graph
        self._device = device
        self._by_name: dict[str, Input] = {}
        self._untyped: dict[str, Input] = {}
        self._conversions: dict[str, Value] = {}

    def _read_new(self, own: str | None = None) -> None:
        """`own` is the name of one that has just been added here, and not by a node."""
        for index in range(len(self._by_name), _core.graph_get_info(self._graph)["input_count"]):
            info = _core.graph_get_input(self._graph, index)
            name, initial = info["name"], info["initial"]
            added = (name == own and self._untyped.pop(name, None)) or Input(name)
            added._value = Value(info["input"], _stands_for=ValueKind(initial.kind))
            added._initial = initial
            added._node, added._add = info["node"], None
            self._by_name[added.name] = added

    def add(self, name: str, initial: Value) -> Input:
        if name in self._untyped:
            self.complete()  # so that the library refuses the name
        return self._add_now(name, initial)

    def _add_now(self, name: str, initial: Value) -> Input:
        _core.graph_add_input(self._graph, name, initial._raw)
        self._read_new(name)
        added = self._by_name[name]

        # It stands for its initial array, so that each use checks that.
        added._value = replace(initial, _raw=added._value._raw, _stands_for=initial._kind)
        return added

    def add_number(self, name: str, number: object) -> Input:
        """The library learns of it at its first use, whose place gives it a type."""

        def add(place: Place) -> None:
            is_typed = place.scalar or place.kind not in (ParamKind.POINTER, ParamKind.STRUCT)
            place = replace(place, is_written=False) if is_typed else ANYWHERE
            self._add_now(name, convert(number, place, self._device, f"input {name!r}"))

        self._read_new()
        if not isinstance(name, str) or not name or name in self._by_name or name in self._untyped:
            return self.add(name, convert(number, ANYWHERE, self._device, "the input"))
        self._untyped[name] = Input(name, number, add)
        return self._untyped[name]

    def adapted(self, given: object, place: Place) -> object:
        """An input that began as a plain number, converted for a place of another type."""
        if not isinstance(given, Input) or given._plain is None:
            return given
        is_half = _numbers.is_half(place.type)
        if is_half and self._untyped.get(given.name) is given:
            given._value_for(Place(scalar=ValueKind.F64))
        if self._by_name.get(given.name) is not given:
            return given  # it has no type yet, or is another graph's
        if is_half:
            to_half = partial(_numbers.to_half, type_name=place.type)
            return self._conversion(given, str(place.type), ValueKind.U16, to_half)
        own = given._value._kind
        kind = place.scalar or _numbers.kind_beside(own, place.kind, place.size, place.type)
        if kind == own or not _numbers.is_lossless(own, kind):
            return given
        return self._conversion(given, kind.name.lower(), kind, lambda same: same)

    def _conversion(self, of: Input, target: str, kind: ValueKind, function: Function) -> Value:
        name = f"{of.name} as {target}"
        if name not in self._conversions:
            args = [of._value._raw]
            self._conversions[name] = add_derived(self._graph, name, function, args, kind)
        return self._conversions[name]

    def complete(self, names: Container[str] | None = None) -> None:
        """Gives default types to the inputs that nothing has used, or to those with these names."""
        for each in list(self._untyped.values()):
            if names is None or each.name in names:
                each._value_for(ANYWHERE)

    def all(self) -> dict[str, Input]:
        self._read_new()
        return self._by_name | self._untyped

    def find(self, key: str | Input) -> Input:
        name = key.name if isinstance(key, Input) else key
        if name not in self._by_name:
            self.complete([name])
            self._read_new()
        if name not in self._by_name:
            _core.graph_find_input(self._graph, name)  # which fails, and lists those that there are
        if isinstance(key, Input) and key is not self._by_name[name]:
            raise NotFoundError(f"input {name!r} belongs to another graph", Status.NOT_FOUND)
        return self._by_name[name]

    def uses(self, of: Input) -> list[InputUse]:
        found = _core.graph_get_input_uses(self._graph, of._value._raw)
        return [make(InputUse, each) for each in found]

    def checker(self, of: Input, node_count: int) -> Callable[[object], Value]:
        """Gives a function that makes a value for the input, as the first nodes use it."""
        place = Place.like(of._initial)
        passed: set[tuple[str | None, bool]] = {(None, False)}

        def check(given: object) -> Value:
            value = convert(given, place, self._device, f"input {of.name!r}")
            facts = value._item_type, value._is_read_only
            if place is MEMORY and facts not in passed:
                for use in self.uses(of):
                    if use.node <= node_count:
                        self._check_use(of, value, use)
                passed.add(facts)
            return value

        return check

    def _check_use(self, of: Input, value: Value, use: InputUse) -> None:
        try:
            check_array(value, use.type, Access.WRITTEN in use.access)
        except (TypeError, ValueError) as error:
            node = _core.graph_get_node(self._graph, use.node)
            label = f"{node['kind_name']} {node['name']}".strip()
            raise prefixed(error, f"input {of.name!r}: node {use.node} ({label})") from None


class Slots(dict[str | Input, _core.Slot]):
    """The extension's records of one exec's inputs, each made when it is first set."""

    def __init__(self, table: InputTable, node_count: int) -> None:
        super().__init__()
        self.table = table
        self.for_memory: list[_core.Slot] = []
        self._node_count = node_count

    def __missing__(self, key: str | Input) -> _core.Slot:
        found = self.table.find(key)
        if isinstance(key, Input):
            return self.setdefault(key, self[found.name])
        check = self.table.checker(found, self._node_count)

        def convert_for_slot(given: object) -> tuple[_core.Value, _core.Library | None, bool]:
            value = check(given)
            return value._raw, next(iter(value._libraries), None), not isinstance(given, Valued)

        slot = _core.Slot(found._value._raw, found._initial.kind, key, convert_for_slot)
        if self.setdefault(key, slot) is slot and found._initial.kind not in _numbers.CODES:
            self.for_memory.append(slot)
        return self[key]
