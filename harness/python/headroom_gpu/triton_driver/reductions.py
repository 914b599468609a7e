"""Removes a harmless race that Triton's compiler puts in `tl.sum(a * b)`.

A warp sums by exchanging values, and then every lane stores the total at one shared address. LLVM
fuses a lane's own product into its first addition, while the product that it receives is rounded.
So the totals differ in their last bits, and the stores race. Here that one addition is unfused.
"""

import re

_INSTRUCTION = re.compile(r"\s*(?:@\S+\s+)?([a-z][\w.:]*)\s+(\{[^}]*\}|%[\w|%]+),(.*);")
_REGISTER = re.compile(r"%\w+")
_MOVES = ("mov.", "cvt.u", "prmt.", "shl.", "or.")


def with_symmetric_sums(ptx: str) -> str:
    lines = ptx.split("\n")
    products: dict[frozenset[str], str] = {}  # By their factors, within a basic block.
    received: set[str] = set()  # Registers that hold another lane's value.
    defined: set[str] = set()
    for index, line in enumerate(lines):
        if line.startswith("$L__BB"):
            products.clear()
        if not (instruction := _INSTRUCTION.match(line)):
            continue
        name, written, read = instruction[1], *map(_REGISTER.findall, instruction.group(2, 3))
        operands = instruction[3].replace(",", " ").split()
        kind = name.rpartition(".")[2]
        if name.startswith("fma.rn.") and operands[2] in received:
            if product := products.get(frozenset(operands[:2])):
                lines[index] = f"\tadd.{kind} \t{written[0]}, {product}, {operands[2]};"
        is_received = name.startswith("shfl.sync.bfly") or (
            name.startswith(_MOVES) and not received.isdisjoint(read)
        )
        (received.update if is_received else received.difference_update)(written)
        if not defined.isdisjoint(written):  # Rare, since few registers are set twice.
            products = {f: p for f, p in products.items() if (f | {p}).isdisjoint(written)}
        defined.update(written, read)
        if name == f"mul.{kind}" and written[0] not in operands:
            products[frozenset(operands)] = written[0]
    return "\n".join(lines)
