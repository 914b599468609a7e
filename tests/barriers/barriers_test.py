"""Each barrier, wait and fence of the prefill kernels is missed when removed, or is excused."""

import collections
import itertools

from tests.cli import ROOT, CliTest

PLUGIN = ROOT / "tests/barriers/without_barrier.so"
# With zero, one, three and five tiles of keys: each makes other waits for a free buffer redundant.
# With 40 queries, one Hopper consumer works and the other sits the tile out. The third head's
# tile is described in the place of the first's.
CASES = ("op=prefill", "q_heads=3", "q_len=40", "kv_len=0,100,300,600")

# The Hopper kernel's removals that go unreported: an opcode, its number among the entry's
# statements with that opcode, and why.
EXCUSED = {
    ("fence.proxy", 2): "it follows mbarrier.init, and a bulk copy needs no fence for its mbarrier",
    ("wgmma.fence", 3): "P V's registers were set before the fence of the Q K^T just ahead of it",
    ("bar.sync", 3): "a working consumer waits for its turn at the tensor cores for speed alone",
    ("bar.sync", 4): "it only takes the last turn, so that no barrier is left half reached",
    ("bar.warp", 1): "it only keeps the producer's idle lanes from waiting at a cluster's barrier",
    ("bar.warp", 2): "only a wgmma read the first K, and the wait for it covers the whole warp",
    ("bar.warp", 3): "before Q is freed after one tile, the warp has just met to free that K",
    ("bar.warp", 5): "an idle consumer frees a K that none of its lanes has read",
    ("bar.warp", 6): "an idle consumer frees a V that none of its lanes has read",
    ("bar.warp", 8): "only a wgmma read a later K, and the wait for it covers the whole warp",
    ("bar.warp", 9): "before Q is freed after several tiles, the warp has met to free each K",
    ("bar.warp", 10): "only a wgmma read V in the loop, and the wait for it covers the whole warp",
    ("bar.warp", 11): "only a wgmma read the last V, and the wait for it covers the whole warp",
    ("mbarrier.try_wait", 8): "an idle consumer has waited for Q or a V, loaded after this K",
    ("mbarrier.try_wait", 9): "an idle consumer reads no V, and never gets a lap ahead here",
}

# Blackwell's: three tiles in turn, with peaks that rise; a first half that skips the first keys;
# and more keys than the slots hold. No tcgen05.fence is removed: the simulator would miss none.
BLACKWELL_CASES = (
    ("op=prefill", "q_heads=3", "q_len=130", "kv_len=0,100,300", "scale=1"),
    ("op=prefill", "q_heads=1", "q_len=256"),
    ("op=prefill", "q_heads=1", "q_len=1", "kv_len=900"),
)
BLACKWELL_EXCUSED = {
    ("fence.proxy", 1): "it follows mbarrier.init, and a bulk copy needs no fence for its mbarrier",
    ("bar.warp", 2): "the wait for the first weights' stores covers the whole warp",
    ("bar.warp", 3): "the wait for the last weights' stores covers the whole warp",
    ("bar.warp", 8): "it only gathers the issuing warp's lanes for the barrier that follows",
}


class BarriersTest(CliTest):
    case_sets = (CASES,)

    def run_cases(self, kernel, device):
        """Stops at the first set of cases that does not all pass."""
        arguments = ("--kernel", kernel, "--device", device, "--plugin", PLUGIN, "--pedantic")
        for cases in self.case_sets:
            rows = self.rows("run", *cases, *arguments, exits=None)
            outcomes = {row["fault"] or row["status"] for row in rows}
            if outcomes != {"pass"}:
                break
        return rows[0], outcomes

    def removals(self, kernel, device):
        """Says for each statement, named as in EXCUSED, whether its removal was reported."""
        row, outcomes = self.run_cases(kernel, device)
        if outcomes == {"not-built"}:
            self.skipTest(row["reason"])
        self.assertEqual(outcomes, {"pass"})
        reported = {}
        seen = collections.Counter()
        for index in itertools.count():
            self.env["BARRIER_TO_REMOVE"] = str(index)
            row, outcomes = self.run_cases(kernel, device)
            if outcomes == {"unsupported"}:
                return reported
            self.assertLessEqual(outcomes, {"race", "deadlock", "pass"}, row)
            opcode = ".".join(row["resources"]["tile"].split()[0].split(".")[:2])
            seen[opcode] += 1
            reported[opcode, seen[opcode]] = outcomes != {"pass"}

    def check(self, kernel, device, least, excused=()):
        reported = self.removals(kernel, device)
        self.assertGreaterEqual(sum(reported.values()), least)
        missed = {statement for statement, found in reported.items() if not found}
        self.assertEqual(missed - set(excused), set(), "not reported, and not excused")
        self.assertEqual(set(excused) - missed, set(), "excuses that are no longer needed")

    def test_plain_loads(self):
        self.check("prefill_mma", "sim:7.5", least=2)

    def test_cp_async(self):
        self.check("prefill_mma", "sim:8.0", least=4)

    def test_hopper(self):
        self.check("prefill_wgmma", "sim:9.0", least=15, excused=EXCUSED)

    def test_blackwell(self):
        self.case_sets = BLACKWELL_CASES
        self.check("prefill_tcgen05", "sim:10.0", least=38, excused=BLACKWELL_EXCUSED)
