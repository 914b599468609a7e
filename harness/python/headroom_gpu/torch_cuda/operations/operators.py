"""What an operator does with each of its tensors, from its schema and a few lists of names."""

import functools
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..context import Args, Kwargs
from ..tensors.memory import Memory, memory_of

# These write every element of their first argument, and read none.
_OVERWRITING = frozenset(
    "copy_ fill_ zero_ normal_ uniform_ random_ bernoulli_ exponential_ geometric_ cauchy_ "
    "log_normal_ _foreach_copy_ _foreach_zero_".split()
)
_QUESTIONS = frozenset("_has_same_storage_numel is_same_size is_set_to is_pinned".split())
# Besides `*_like` and `new_*`, these use only their arguments' shapes.
_SHAPE_ONLY = _QUESTIONS | {"_new_zeros_with_same_feature_meta"}
# These give another view of their argument, though their schemas do not say so.
_VIEWS = frozenset({"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "unsafe_chunk"})
# A card takes these arguments from the host.
_FROM_HOST = frozenset({"indices", "lengths", "input_lengths", "target_lengths", "batch_sizes"})
COPIES = frozenset({"copy_", "_to_copy", "clone", "_foreach_copy_"})
_Key = torch._C.DispatchKey
COMPOSITE = _Key.CompositeImplicitAutograd


def _has_kernel(function: Any, key: torch._C.DispatchKey) -> bool:
    name = function.name()
    is_known = torch._C._dispatch_has_kernel(name)
    return is_known and torch._C._dispatch_has_kernel_for_dispatch_key(name, key)


class Parameter(NamedTuple):
    position: int
    name: str
    reads: bool
    writes: bool
    may_be_on_host: bool


class Operand(NamedTuple):
    parameter: Parameter
    tensor: Tensor
    memory: Memory | None


class Operator:
    def __init__(self, function: Any) -> None:
        schema, tags = function._schema, function.tags
        self.function = function
        self.namespace, self.name = schema.name.split("::")
        self.label = f"{self.namespace}.{self.name}"
        self.is_builtin = self.namespace in ("aten", "prims", "prim")
        self.is_composite = _has_kernel(function, COMPOSITE) and not any(
            _has_kernel(function, key) for key in (_Key.CPU, _Key.CompositeExplicitAutograd)
        )
        self.changes_view = torch.Tag.inplace_view in tags or self.name == "set_"
        aliases = [result.alias_info for result in schema.returns]
        self.is_view = self.is_builtin and (
            self.name in _VIEWS or any(alias and not alias.is_write for alias in aliases)
        )
        self.does_work = not (self.is_builtin and ("empty" in self.name or self.name in _QUESTIONS))
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.is_pointwise = torch.Tag.pointwise in tags
        # How many of its results are on the device, if not all.
        self.device_results = 1 if self.name == "_pack_padded_sequence" else None
        self.is_foreach = self.name.startswith("_foreach_")
        # The host waits for these, to learn a value or the size of a result.
        self.gives_value = torch.Tag.data_dependent_output in tags or "_assert" in self.name
        self.gives_size = torch.Tag.dynamic_output_shape in tags
        self.parameters = [
            self._parameter(position, argument)
            for position, argument in enumerate(schema.arguments)
            if "Tensor" in str(argument.type)
        ]

    def _parameter(self, position: int, argument: Any) -> Parameter:
        name = self.name
        writes = argument.alias_info is not None and argument.alias_info.is_write
        shape_only = self.is_builtin and (
            name in _SHAPE_ONLY
            or (position == 0 and (name.endswith("_like") or name.startswith("new_")))
        )
        overwritten = argument.is_out or (position == 0 and name in _OVERWRITING)
        if not self.is_builtin:  # an extension's in C++, which is taken to fill what it may change
            writes = overwritten = writes or self.namespace == "c10d"
        from_host = argument.name in _FROM_HOST and (
            argument.name != "indices" or "List" in str(argument.type)
        )
        anywhere = shape_only or from_host or name in COPIES or not self.is_builtin
        return Parameter(position, argument.name, not (shape_only or overwritten), writes, anywhere)

    def operands(self, args: Args, kwargs: Kwargs) -> list[Operand]:
        found = []
        for parameter in self.parameters:
            position = parameter.position
            value = args[position] if position < len(args) else kwargs.get(parameter.name)
            for tensor in tensors_in(value):
                found.append(Operand(parameter, tensor, memory_of(tensor)))
        return found


describe = functools.cache(Operator)


def tensors_in(value: object) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def outputs(operands: list[Operand], result: object) -> list[Tensor]:
    """All that a call wrote: arguments, and then new tensors."""
    changed = [operand.tensor for operand in operands if operand.parameter.writes]
    return changed + [t for t in tensors_in(result) if not any(t is other for other in changed)]
