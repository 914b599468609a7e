"""What Dynamo sees and records of devices."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._dynamo import guards, output_graph, trace_rules, utils
from torch._dynamo.variables import ConstantVariable, TensorVariable, ctx_manager
from torch.fx import Node, Proxy
from torch.fx.node import map_aggregate

from ..calls import autocast
from ..calls.devices import is_device, names_cuda
from ..calls.factories import TAKE_THE_DEFAULT
from ..context import CPU, CUDA, Args, Function, Kwargs, compiling, seeing_calls
from ..operations.libraries import OPERATORS
from ..patches import Patches
from ..tensors.memory import is_on_device

_KEY = "headroom_on_device"
_PACKAGE = Path(__file__).parents[1]


def node_on_device(node: Node) -> bool:
    if _KEY in node.meta:
        return bool(node.meta[_KEY])
    if node.op not in ("placeholder", "get_attr"):
        return any(map(node_on_device, node.all_input_nodes))
    if not isinstance(node.meta.get("example_value"), (Tensor, list, tuple)):
        return False
    argument = node.meta.get("grapharg")
    if argument is None:  # a constant, or an input of a subgraph
        return True
    return isinstance(argument.example, Tensor) and is_on_device(argument.example)


def _on_device(value: object) -> bool:
    found: list[object] = []
    map_aggregate(value, found.append)  # type: ignore[type-var]
    return any(
        node_on_device(item.node)
        for item in found
        if isinstance(item, Proxy) and not isinstance(_example(item), torch.SymInt)
    )


def _example(value: object) -> object:
    return value.node.meta.get("example_value") if isinstance(value, Proxy) else value


def _as_move(name: str, args: Args, kwargs: Kwargs) -> tuple[bool, Kwargs] | None:
    """Where a method takes a tensor, if it says so, and its other arguments for `Tensor.to`."""
    options = {
        key: value for key, value in kwargs.items() if key in ("dtype", "copy", "memory_format")
    }
    if name in ("cuda", "cpu"):
        return name == "cuda", options
    if name not in ("to", "type_as"):
        return None
    device = args[1] if len(args) > 1 else kwargs.get("device")
    if isinstance(other := _example(device), Tensor):
        return _on_device(device), {**options, "dtype": other.dtype}
    if not is_device(device) or str(device) == "meta":
        return None
    return names_cuda(device), {**options, **dict(zip(["dtype"], args[2:], strict=False))}


def _record(
    original: Function,
    tracer: Any,
    kind: str,
    target: Any,
    args: Args,
    kwargs: Kwargs,
    *more: Any,
    **named: Any,
) -> Any:
    """Records a call as one on CPU tensors, and notes where its result would be."""
    if kind not in ("call_function", "call_method"):
        return original(tracer, kind, target, args, kwargs, *more, **named)
    name = target if isinstance(target, str) else autocast.name_of(target)
    on_device = _on_device((args, kwargs))
    if move := _as_move(name, args, kwargs):
        on_device, kwargs = move
        kwargs = {**kwargs, "device": CPU}
        kwargs["copy"] = kwargs.get("copy", False) or on_device != _on_device(args[0])
        kind, target, args = "call_method", "to", args[:1]
    elif is_device(kwargs.get("device")):
        if on_device := names_cuda(kwargs["device"]):
            kwargs = {**kwargs, "device": CPU}
    elif target in TAKE_THE_DEFAULT and name not in ("tensor", "as_tensor", "asarray"):
        on_device = False
    elif on_device and torch.is_autocast_enabled("cuda"):
        args, kwargs = _autocast(tracer, name, args, kwargs)
    proxy = original(tracer, kind, target, args, kwargs, *more, **named)
    proxy.node.meta[_KEY] = on_device
    return proxy


def _autocast(tracer: Any, name: str, args: Args, kwargs: Kwargs) -> Any:
    dtype = autocast.dtype_for(name, *map_aggregate((args, kwargs), _example))  # type: ignore[arg-type]

    def cast(value: Any) -> Any:
        example: Any = _example(value)
        if not autocast.is_eligible(example) or example.dtype is dtype:
            return value
        proxy = tracer.create_proxy("call_method", "to", (value, dtype), {})
        proxy.node.meta["example_value"] = example.to(dtype)
        return proxy

    return (args, kwargs) if dtype is None else map_aggregate((args, kwargs), cast)


def _run_node(original: Function, tracer: Any, node: Node, *args: Any) -> Any:
    """It may run the user's own code for an operator, on fake tensors."""
    if not isinstance(node.target, OPERATORS) or not node_on_device(node):
        return original(tracer, node, *args)
    return _run_users_code(original, tracer, node, *args)


def _run_users_code(original: Function, /, *args: Any, **kwargs: Any) -> Any:
    if torch._guards.TracingContext.try_get() is None:
        return original(*args, **kwargs)
    with compiling(), torch._C._EnableTorchFunction(), seeing_calls():
        return original(*args, **kwargs)


def _answering(name: str, value: object) -> Function:
    original = getattr(TensorVariable, name, None)

    def answer(variable: Any, *args: Any) -> Any:
        if node_on_device(variable.proxy.node):
            return ConstantVariable.create(value)
        return original(variable, *args) if original else None

    return answer


def _guard_tensor(original: Function, builder: Any, guard: Any, value: Any = None) -> None:
    """Code that was compiled for a tensor on one side must not run for one on the other."""
    original(builder, guard, value)
    manager = builder.get_guard_manager(guard)
    tensor = builder.get(guard.name if torch.__version__ < "2.10" else guard)
    expected = isinstance(tensor, Tensor) and is_on_device(tensor)

    def holds(tensor: object) -> bool:
        return (isinstance(tensor, Tensor) and is_on_device(tensor)) == expected

    text = [f"{guard.name}.is_cuda == {expected}"]
    manager.add_lambda_guard(holds, text, *([] if torch.__version__ < "2.11" else [None]))


def install(patches: Patches) -> None:
    patches.wrap(output_graph.SubgraphTracer, "create_proxy", _record)
    patches.wrap(guards.GuardBuilder, "TENSOR_MATCH", _guard_tensor)
    patches.wrap(utils, "run_node", _run_node)
    patches.wrap(torch._library.utils.Kernel, "__call__", _run_users_code)  # a fake kernel
    patches.set(guards, get_current_stream=torch.cuda.current_stream, _CLOSURE_VARS=None)
    patches.set(utils, get_current_stream=torch.cuda.current_stream)
    exchange = staticmethod(torch.cuda._exchange_device)
    for context in vars(ctx_manager).values():  # newer ones keep the real function
        if (
            isinstance(context, type)
            and "_exchange_fn" in vars(context)
            and "XPU" not in context.__name__
        ):
            patches.set(context, _exchange_fn=exchange, _maybe_exchange_fn=exchange)
    answers = {"attr_device": CUDA, "attr_is_cuda": True, "attr_is_cpu": False, "get_device": 0}
    for name, value in answers.items():
        patches.set(TensorVariable, **{f"method_{name}": _answering(f"method_{name}", value)})


# Dynamo is to leave the simulator's own code alone, but must be able to inline the mode.
trace_rules.SKIP_DIRS.extend(
    str(path)
    for path in (
        *_PACKAGE.rglob("*.py"),
        _PACKAGE.parent / "device",
        _PACKAGE.parent / "triton_driver",
    )
    if path != _PACKAGE / "calls" / "mode.py"
)
trace_rules._recompile_re()
