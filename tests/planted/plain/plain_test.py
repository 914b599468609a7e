"""The shipped suites catch every bug that bugs.py plants in plain CUDA kernels.

Users' kernels refuse much. So smoke must catch a bug with a case that has no optional feature but
those that the bug needs, and for prefill and decode at both usual head dims.
"""

from tests.cli import ROOT, CliTest
from tests.planted.plain.bugs import KERNELS, op_of

DEVICE = ("--device", "sim:8.0")
OPTIONAL = {
    *("dtype", "ragged", "tp", "layout"),
    *("causal", "v_dim", "window", "softcap", "alibi", "sinks", "kv_dtype", "splits", "pool_pages"),
    *("z", "groups", "d_skip", "dt_softplus"),
}


def fits(key, needs, *, plain):
    """Whether the case has all that is needed and, if `plain`, no other optional feature."""
    settings = key.split()
    axes = {setting.split("=")[0] for setting in settings}
    spare = axes & OPTIONAL - {need.split("=")[0] for need in needs}
    return set(needs) <= {*settings, *axes} and not (plain and spare)


class PlainTest(CliTest):
    def cheapest_first(self, suite, op):
        rows = self.rows("plan", suite, f"op={op}", *DEVICE, exits=None)
        rows.sort(key=lambda row: row["flops"])
        return list({row["key"]: row["case"]["head_dim"] for row in rows}.items())

    def outcomes(self, kernel, key, names):
        plugin = ("--plugin", ROOT / f"tests/planted/plain/{kernel.name}.so")
        chosen = ("--kernel", ",".join(names))
        rows = self.rows("run", *key.split(), *plugin, *chosen, *DEVICE, exits=None)
        return {row["kernel"]: row for row in rows}

    def uncaught(self, kernel, bugs, cases, *, plain):
        left = {bug.name: bug.needs.split() for bug in bugs}
        for key in cases:
            names = [name for name, needs in left.items() if fits(key, needs, plain=plain)]
            if not names:
                continue
            intact = "intact_" + key.split()[0].removeprefix("op=")
            rows = self.outcomes(kernel, key, [intact, *names])
            self.assertEqual(rows[intact]["status"], "pass", rows[intact])
            for name in names:
                self.assertNotIn(rows[name]["fault"], ("crash", "launch-limit"), rows[name])
                if rows[name]["status"] in ("wrong", "fault"):
                    print(name, rows[name]["fault"] or "wrong", key, sep=": ", flush=True)
                    del left[name]
        return list(left)

    def check(self, kernel, op, suite):
        bugs = [bug for bug in kernel.bugs if (op_of(kernel, bug), bug.suite) == (op, suite)]
        cases = self.cheapest_first(suite, op)
        keys = [key for key, _ in cases]
        at_both = suite == "smoke" and op in ("prefill", "decode")
        general = [bug for bug in bugs if at_both and "head_dim" not in bug.needs]
        others = [bug for bug in bugs if bug not in general]
        with self.subTest(op=op):
            self.assertEqual(self.uncaught(kernel, others, keys, plain=suite == "smoke"), [])
        for head_dim in (64, 128):
            with self.subTest(op=op, head_dim=head_dim):
                keys = [key for key, own in cases if own == head_dim]
                self.assertEqual(self.uncaught(kernel, general, keys, plain=True), [])

    def test_smoke_catches_the_common_bugs(self):
        for kernel in KERNELS:
            for op in kernel.ops:
                self.check(kernel, op, "smoke")

    def test_full_catches_the_rest(self):
        for kernel in KERNELS:
            for op in kernel.ops:
                self.check(kernel, op, "full")
