"""Plans from the builder, on the simulator and through the driver. chain.c describes the op."""

from tests.cli import ROOT
from tests.standin.gpu import BRIEFLY, GpuTest

PLUGIN = ("--plugin", ROOT / "tests/builder/chain.so")


class BuilderTest(GpuTest):
    def command(self, kernel, devices, *axes):
        return "run", "op=chain", *axes, *PLUGIN, "--kernel", kernel, "--device", devices, *BRIEFLY

    def on_both(self, cc, kernel, *axes, exits=0):
        """The rows of a simulated device, and then of a card, of one compute capability."""
        self.configure(cards=cc)
        rows = self.rows(*self.command(kernel, f"sim:{cc},gpu:0", *axes), exits=exits)
        self.assertEqual({row["simulated"] for row in rows}, {True, False})
        return sorted(rows, key=lambda row: not row["simulated"])

    def test_any_number_of_launches_run_in_order(self):
        rows = self.on_both("8.0", "portable", "launches=1,5,100")
        self.assertEqual(
            [(row["status"], row["resources"]["tile"]) for row in rows],
            [("pass", f"{count} steps") for count in (1, 5, 100)] * 2,
        )

    def test_clusters_have_their_size(self):
        rows = self.on_both("9.0", "waits", "cluster=1,2,8,16", "launches=2")
        self.assertEqual([row["status"] for row in rows], ["pass"] * 8)

    def test_clusters_that_cannot_be_are_named(self):
        for cc, cluster, fault, reason in [
            ("9.0", 5, "launch-limit", "48 blocks in x are no multiple of the cluster's 5"),
            ("9.0", 24, "launch-limit", "blocks in a cluster"),
            ("8.0", 2, "unsupported-arch", "clusters need compute capability 9.0; this is 8.0"),
        ]:
            for row in self.on_both(cc, "portable", f"cluster={cluster}", exits=1):
                self.assertEqual(row["fault"], fault)
                self.assertIn(reason, row["reason"])

    def test_a_dependent_launch_must_wait(self):
        self.on_both("9.0", "waits", "launches=3", "dependent=1")
        self.on_both("9.0", "never_waits", "launches=3", "dependent=0")
        racing = self.command("never_waits", "sim:9.0", "launches=3", "dependent=1")
        (row,) = self.rows(*racing, exits=1)
        self.assertEqual(row["fault"], "race")
        self.assertRegex(row["reason"], "reads .* before griddepcontrol.wait, and a launch ahead")

    def test_the_driver_is_told_of_a_dependent_launch_from_9_0_on(self):
        for cc, dependent, told in [("9.0", 1, True), ("9.0", 0, False), ("8.0", 1, False)]:
            self.configure(cards=cc)
            log = self.logged(*self.command("portable", "gpu:0", f"dependent={dependent}"))
            self.assertEqual("# the next launch is dependent" in log, told)
        self.on_both("8.0", "portable", "launches=3", "dependent=1")

    def test_older_and_later_attributes_are_read_as_far_as_they_go(self):
        self.on_both("9.0", "waits", "cluster=2", "mistake=2")
        self.on_both("9.0", "never_waits", "cluster=2", "launches=2", "dependent=1", "mistake=5")

    def test_a_plan_that_cannot_be_run_gives_no_verdict(self):
        for mistake, reason in [
            (1, "an attribute that needs a later Headroom"),
            (3, "a launch that hr_builder_add did not return"),
            (4, "launch 0 has no image"),
        ]:
            for row in self.on_both("9.0", "waits", f"mistake={mistake}", exits=3):
                self.assertEqual(row["status"], "unchecked")
                self.assertIn(reason, row["reason"])

    def test_an_image_goes_only_to_its_target(self):
        self.on_both("10.0", "exact,family")
        self.on_both("10.3", "family")
        for cc, kernel, target in [("10.3", "exact", "sm_100a"), ("12.0", "family", "sm_100f")]:
            for row in self.on_both(cc, kernel, exits=1):
                self.assertEqual(row["fault"], "unsupported-arch")
                self.assertIn(f"{target} does not run on compute capability {cc}", row["reason"])
        for row in self.on_both("10.0", "misnamed", exits=3):
            self.assertIn("target is '100a'", row["reason"])
