"""Stands in for the search that `Autotuner.run` makes, and leaves the launch itself to Triton."""

from __future__ import annotations

import random
import threading
import warnings
from collections.abc import Hashable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from ...device import Device
from ...simulation import current
from ..patches import replaced
from .call import Call
from .choice import choose
from .trials import Trial, try_and_undo, try_for_good

if TYPE_CHECKING:
    from ...simulation import Simulation

__tracebackhide__ = True

# Triton passes over a config that raises one of these.
_DOES_NOT_FIT = (OutOfResources, CompileTimeAssertionFailure, PTXASError)


def checking_every_config(simulation: Simulation) -> AbstractContextManager[None]:
    launch = Autotuner.run
    checked: dict[Hashable, Any] = {}  # The config that was chosen for each problem.
    lock = threading.RLock()  # An Autotuner keeps the running call's arguments in itself.

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        if current() is not simulation or len(tuner.configs) < 2:
            return launch(tuner, *args, **kwargs)
        with lock:
            call = Call(tuner, args, kwargs)
            problem = call.problem(simulation.device)
            if call.key in tuner.cache and problem in checked:
                tuner.cache[call.key] = checked[problem]
            elif not (call.key in tuner.cache and simulation.device.capture):
                tuner.cache[call.key] = checked[problem] = _tune(simulation, call)
            return launch(tuner, *args, **kwargs)

    return replaced(Autotuner, "run", run)


def _tune(simulation: Simulation, call: Call) -> Any:
    configs = call.pruned_configs()
    if len(configs) == 1:
        return configs[0]
    # A card tunes once for a key. Other problems with that key are checked without its hooks.
    is_first = call.key not in call.tuner.cache
    trials = _try_configs(simulation, call, configs, hooks=is_first)
    if not trials:
        return configs[0]  # Its launch raises why it does not fit.
    chosen = choose(simulation.device, call, trials)
    if is_first:
        _leave_as_a_card_would(simulation.device, call, chosen)
    return chosen.config


def _try_configs(
    simulation: Simulation, call: Call, configs: list[Any], *, hooks: bool
) -> list[Trial]:
    option = simulation.options.autotune
    limit = option if isinstance(option, int) else len(configs)
    order = list(configs)
    if limit < len(order):
        random.Random(call.name).shuffle(order)
    trials: list[Trial] = []
    while order and len(trials) < limit:
        config = order.pop(0)
        try:
            with call.prepared(config, hooks=hooks):
                trials.append(try_and_undo(simulation.device, call, config))
        except _DOES_NOT_FIT:
            continue
    if order:
        warnings.warn(
            f"headroom: autotune={option} left {len(order)} of the {len(configs)} configs of "
            f"kernel {call.name} unchecked",
            stacklevel=1,
        )
    return trials


def _leave_as_a_card_would(device: Device, call: Call, chosen: Trial) -> None:
    """A card's trials are not undone, which spoils an update in place that nothing restores."""
    config = chosen.config
    if all(page.was_unwritten or page.before == page.after for page in chosen.pages.values()):
        call.reset(config)
        return
    with call.prepared(config, hooks=True):
        try_for_good(device, call, config)
    call.reset(config)
    with call.prepared(config, hooks=False):
        again = try_and_undo(device, call, config)
    for address, page in sorted(again.pages.items()):
        name = call.name_of(device, address)
        if name and page.after != chosen.pages.get(address, page).after:
            device.hazard(
                f"kernel {call.name} changes '{name}' again each time that autotuning runs it, so "
                "its first result is wrong. Name the argument in restore_value or reset_to_zero",
                again.launch,
            )
            return
