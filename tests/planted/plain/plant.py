"""Prints a plugin's source: a plain kernel with all its bugs, each behind a run-time switch."""

import sys
from pathlib import Path

from tests.planted.plain.bugs import KERNELS, Kernel, op_of


def planted_source(kernel: Kernel) -> str:
    original = text = Path(kernel.source).read_text(encoding="utf-8")
    edits = [
        (old, new, number, bug.name)
        for number, bug in enumerate(kernel.bugs, 1)
        for old, new in bug.edits.items()
    ]
    # The longest go first, so that an expression is still whole when its turn comes.
    for old, new, number, name in sorted(edits, key=lambda edit: -len(edit[0])):
        if old not in original:
            sys.exit(f"{kernel.source} no longer holds '{old}', which {name} replaces")
        text = text.replace(old, f"(bug() == {number} ? ({new}) : ({old}))")
    return text


def plugin_source(kernel: Kernel) -> str:
    rows = [(f"intact_{op}", op, 0) for op in kernel.ops]
    rows += [(bug.name, op_of(kernel, bug), n) for n, bug in enumerate(kernel.bugs, 1)]
    offers = "".join(f'offer<supports, enqueue>("{name}", "{op}", {n}),\n' for name, op, n in rows)
    return f"""#include "tests/planted/plain/switch.cuh"
#define headroom_plugin own_plugin
{planted_source(kernel)}
#undef headroom_plugin
static const hr_kernel *const offered[] = {{{offers} nullptr}};
extern "C" const hr_plugin headroom_plugin = {{sizeof(hr_plugin), HR_API_VERSION, offered}};
"""


if __name__ == "__main__":
    print(plugin_source(next(kernel for kernel in KERNELS if kernel.name == sys.argv[1])))
