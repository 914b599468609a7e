"""`qualify`, on stand-in cards that are sound or have one fault, and on the simulator."""

import os
import signal
import subprocess
import time
import xml.etree.ElementTree as ET

from tests.cli import HEADROOM, CliTest
from tests.clock.stopped import hang_lasts, stopped_clock
from tests.standin.gpu import GpuTest

SPEEDS = {"device_copy", "host_to_device", "device_to_host", "sustained_gemm"}
SPEEDS |= {"gemm_f16", "gemm_bf16", "gemm_f32"}
HOST_COPIES = {"host_to_device", "device_to_host"}
NOT_SUPPORTED = 3


def having(card, status):
    return {name for name, check in card["checks"].items() if check["status"] == status}


class QualifyTest(GpuTest):
    def setUp(self):
        super().setUp()
        self.options = self.prepare_to_qualify()
        self.env |= stopped_clock()

    def qualify(self, faults="none", *options, exits=0, onset="qualify_compute:0"):
        """Returns one card for each of `faults`."""
        mark = self.folder / "onset"
        mark.unlink(missing_ok=True)
        self.env.setdefault("STANDIN_CARDS", ",".join("8.0" for _ in faults.split(",")))
        self.configure(faults=faults, onset=onset, onset_file=mark)
        result = self.json("qualify", *self.options, *options, exits=exits)
        self.assertEqual(result["verdict"], {0: "pass", 1: "fail", 3: "inconclusive"}[exits])
        return result["cards"]

    def failures(self, fault, expected, *options, **settings):
        """The checks of a card that fails in exactly the ways expected."""
        (card,) = self.qualify(fault, *options, exits=1, **settings)
        self.assertEqual(having(card, "fail"), expected)
        return card["checks"]


class SoundCardTest(QualifyTest):
    def test_it_passes_with_evidence_in_every_output_and_changes_nothing(self):
        self.configure(log=self.folder / "calls.txt")
        (card,) = self.qualify("none", "--junit", "out.xml", "--out", "pages")
        self.assertEqual(having(card, "not-applicable"), {"nvlink", "peer_copy"})
        copy = card["checks"]["device_copy"]
        self.assertAlmostEqual(copy["figure"], 10, places=2)
        self.assertEqual((copy["floor"], copy["source"]), (7.5, "made up"))
        self.assertIn("90% of free memory", card["checks"]["memory"]["detail"])
        self.assertEqual(card["checks"]["ecc_corrected"]["detail"], "3 before, 3 after")

        suite = ET.parse(self.folder / "out.xml").find("testsuite").attrib
        counts = [int(suite[key]) for key in ("tests", "failures", "errors", "skipped")]
        self.assertEqual(counts, [len(card["checks"]), 0, 0, 2])
        page = self.folder / "pages" / card["uuid"]
        self.assertIn("Pass: Stand-in 8.0", (page / "index.html").read_text())
        self.assertEqual(len(list(page.glob("*.svg"))), 4)
        self.assertEqual(self.json("fleet")["groups"][0]["cards"][0]["uuid"], card["uuid"])

        calls = {c for c in (self.folder / "calls.txt").read_text().split() if "nvmlDevice" in c}
        changes = {call for call in calls if not call.startswith("nvmlDeviceGet")}
        self.assertEqual(changes, {"nvmlDeviceRegisterEvents"})

    def test_mixed_cards_under_cuda_visible_devices(self):
        self.env |= {"STANDIN_CARDS": "8.0,8.0,7.5,8.0", "CUDA_VISIBLE_DEVICES": "3,1,2"}
        cards = self.qualify("slow,none,no_ecc,none")
        self.assertEqual([card["uuid"][:6] for card in cards], ["GPU-a3", "GPU-a1", "GPU-a2"])
        self.assertEqual([card["serial"] for card in cards], ["stand-in-3", "stand-in-1", None])
        self.assertIn("4 copies verified", cards[0]["checks"]["peer_copy"]["detail"])
        self.assertEqual(cards[0]["checks"]["nvlink"]["figure"], 4)
        self.assertIn("through the host", cards[2]["checks"]["peer_copy"]["detail"])
        absent = {"ecc_corrected", "ecc_uncorrected", "remapped_rows", "nvlink", "gemm_bf16"}
        self.assertEqual(having(cards[2], "not-applicable"), absent)

    def test_a_link_that_may_be_as_wired_is_reported_and_passes(self):
        """An L4 at x8, a GB10's placeholder, and a cloud's H100, whose uplink is not its link."""
        for width, generation, most, unjudged in [
            (8, 4, 4, {"pcie_width"}),
            (1, 1, 5, {"pcie_width", "pcie_generation"}),
            (16, 5, 5, set()),
        ]:
            self.configure(nvml_width=width, nvml_max_width=16)
            self.configure(nvml_generation=generation, nvml_max_generation=most)
            (card,) = self.qualify()
            self.assertEqual(having(card, "not-applicable") - {"nvlink", "peer_copy"}, unjudged)
            checks = card["checks"]
            self.assertEqual(checks["pcie_width"]["figure"], width)
            self.assertEqual("of a possible 16" in checks["pcie_width"]["detail"], width < 16)
            self.assertIn("no profile gives a floor", checks["host_to_device"]["detail"])
            self.assertGreater(checks["host_to_device"]["figure"], 0)


class FaultTest(QualifyTest):
    def test_one_flipped_bit(self):
        memory = self.failures("flipped_bit", {"memory"})["memory"]
        self.assertEqual(memory["figure"], 1)
        self.assertRegex(memory["detail"], "bits 0x0000000000000020 .* offset 0x1238")

    def test_a_rare_wrong_result_on_one_multiprocessor(self):
        self.configure(multiprocessors=3)
        check = self.failures("wrong_multiprocessor", {"multiprocessors"})["multiprocessors"]
        self.assertIn("multiprocessor 1 was wrong in its tensor cores", check["detail"])
        self.assertEqual(check["detail"].count("was wrong"), 1)

    def test_a_consistently_wrong_gemm(self):
        checks = self.failures("wrong_gemm", {"gemm_answers", "ops"})
        self.assertEqual(checks["repeated_gemm"]["status"], "pass")

    def test_a_gemm_that_changes_under_load(self):
        self.failures("unsteady_gemm", {"repeated_gemm", "ops"})

    def test_a_third_of_the_speed(self):
        self.failures("slow", SPEEDS - HOST_COPIES)

    def test_throttling_that_starts_late(self):
        (card,) = self.qualify("throttled", onset="qualify_compute:4", exits=1)
        self.assertEqual(having(card, "fail") - {"steadiness", "sustained_gemm"}, {"throttling"})
        self.assertIn("software thermal slowdown", card["checks"]["throttling"]["detail"])
        first = next(seconds for seconds, value in card["traces"]["throttled"] if value)
        self.assertGreater(first, card["traces"]["tflops"][3][0])

    def test_a_narrow_link(self):
        profile = ("--profile", self.write("link.ini", "[Stand-in 8.0]\npcie_width = 4"))
        width = self.failures("narrow_link", {"pcie_width"}, *profile)["pcie_width"]
        self.assertEqual((width["figure"], width["floor"]), (1, 4))

    def test_rising_ecc_counts(self):
        self.assertEqual(
            self.failures("rising_ecc", {"ecc_corrected"})["ecc_corrected"]["figure"], 40
        )

    def test_a_card_that_vanishes_costs_no_other(self):
        first, lost, last = self.qualify("none,lost,none", exits=1)
        self.assertEqual(having(lost, "fail"), {"presence", "xid", "multiprocessors"})
        self.assertIn("GPU is lost", lost["checks"]["presence"]["detail"])
        self.assertIn("Xid 79", lost["checks"]["xid"]["detail"])
        self.assertLessEqual({"ops", "ecc_corrected", "steadiness"}, having(lost, "skipped"))
        self.assertEqual(lost["checks"]["memory"]["status"], "pass")
        self.assertEqual((first["verdict"], last["verdict"]), ("pass", "pass"))

    def test_health_and_links_side_by_side(self):
        self.write("links.ini", "[stand-in 8.0]\nnvlink = 4")
        faults = "xid,replays,pending_rows,links_down,bad_peer"
        cards = self.qualify(faults, "--profile", "links.ini", exits=1)
        expected = ["xid", "pcie_replays", "remapped_rows", "nvlink", "peer_copy"]
        self.assertEqual([having(card, "fail") for card in cards], [{name} for name in expected])


class SurvivalTest(QualifyTest):
    def test_a_crash_costs_only_its_check(self):
        checks = self.failures("crashes", {"memory"}, onset="qualify_verify:0")
        self.assertIn("died of signal 9", checks["memory"]["detail"])
        self.assertNotIn("skipped", [check["status"] for check in checks.values()])

    def test_a_hang_costs_only_its_check(self):
        self.env |= hang_lasts(111, self.folder / "onset")
        checks = self.failures("hangs", {"memory"}, "--timeout", "110", onset="qualify_verify:0")
        self.assertIn("it hung", checks["memory"]["detail"])
        self.assertEqual(checks["multiprocessors"]["status"], "pass")

    def test_nvml_that_hangs_gives_no_verdict(self):
        del self.env["LD_PRELOAD"]  # the wait for the watcher has to end
        (card,) = self.qualify("nvml_hangs", exits=3)
        self.assertEqual(card["checks"]["presence"]["detail"], "NVML stopped answering")

    def test_a_signal_keeps_what_was_found_and_leaves_no_process(self):
        mark = self.folder / "onset"
        command = [HEADROOM, "qualify", *self.options]
        self.configure(faults="hangs", onset="qualify_compute:0", onset_file=mark)
        with subprocess.Popen(
            command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, start_new_session=True
        ) as running:
            while not mark.exists() and running.poll() is None:
                time.sleep(0.02)
            os.killpg(running.pid, signal.SIGTERM)
            self.assertIn(b"stopped by SIGTERM", running.stdout.read())
        self.assertEqual(running.returncode, 3)
        self.assertRaises(ProcessLookupError, os.killpg, running.pid, 0)
        causes = self.json("fleet", exits=3)["groups"][0]["cards"][0]["causes"]
        self.assertIn("sustained_gemm", causes)
        self.assertNotIn("memory", causes)


class NeverAPassTest(QualifyTest):
    def skipped(self, fault="none"):
        (card,) = self.qualify(fault, exits=3)
        reasons = {name: card["checks"][name]["detail"] for name in having(card, "skipped")}
        self.assertTrue(all(reasons.values()))
        return reasons

    def test_without_nvml_or_cublas(self):
        self.hide("libnvidia-ml.so.1")
        self.hide("libcublas.so.13")
        reasons = self.skipped()
        self.assertIn("libnvidia-ml", reasons["ecc_corrected"])
        self.assertIn("no cuBLAS", reasons["gemm_answers"])
        self.assertNotIn("multiprocessors", reasons)

    def test_an_unsupported_query_and_too_little_memory(self):
        self.configure(fail=f"nvmlDeviceRegisterEvents:{NOT_SUPPORTED}", free_bytes=2 << 30)
        self.configure(memory_mib=64)
        reasons = self.skipped()
        self.assertEqual(set(reasons), {"xid", "memory"})
        self.assertIn("OUT_OF_MEMORY", reasons["memory"])

    def test_too_little_of_the_memory_was_free(self):
        del self.env["STANDIN_TOTAL_BYTES"]
        for free in (0, 100):
            self.configure(free_bytes=free)
            self.assertEqual(set(self.skipped()), {"memory"})
        self.configure(free_bytes=77_000, total_bytes=100_000)
        self.assertIn("69% of the card's; a pass needs 70%", self.skipped()["memory"])

    def test_a_wrong_bit_fails_however_little_was_covered(self):
        del self.env["STANDIN_TOTAL_BYTES"]
        self.failures("flipped_bit", {"memory"})

    def test_a_memory_test_that_cannot_see_a_wrong_word(self):
        self.assertIn("found 0 of 512 words", self.skipped("blind")["memory"])

    def test_counters_that_were_reset(self):
        self.configure(nvml_corrected="3,0", nvml_replays="7,0", nvml_rows="2,0")
        expected = {"ecc_corrected", "pcie_replays", "remapped_rows"}
        self.assertEqual(set(self.skipped("second_readings")), expected)

    def test_a_case_that_did_not_fit_in_memory(self):
        self.configure(memory_mib=64)
        self.write("ops.yaml", "sweeps: [{op: decode, head_dim: 128, kv_len: [16, 70000]}]")
        self.assertIn("OUT_OF_MEMORY", self.skipped()["ops"])

    def test_floors_for_links_that_gave_no_figure(self):
        self.configure(cards="7.5,8.6", name="Stand-in 7.5")  # no NVLink, and no direct access
        profile = self.write("links.ini", "[Stand-in 7.5]\nnvlink = 4\npeer_copy = 1")
        for card in self.qualify("none,none", "--profile", profile, exits=3):
            self.assertEqual(having(card, "skipped"), {"nvlink", "peer_copy"})

    def test_a_profile_that_names_none_of_the_cards(self):
        self.configure(name="Stand-in 8.O")
        self.assertIn("no limit for its model, [Stand-in 8.O]", self.skipped()["identity"])

    def test_a_mig_instance_or_a_shared_card(self):
        mig, shared = self.qualify("mig,shared", exits=3)
        self.assertEqual(having(mig, "skipped"), {"identity", "other_processes", "remapped_rows"})
        self.assertEqual(having(shared, "skipped"), {"other_processes"})

    def test_floors_from_a_known_good_run_and_from_the_fleet(self):
        self.options = [*self.options[:2], *self.options[4:]]
        self.assertEqual(set(self.skipped()), SPEEDS - HOST_COPIES)
        self.headroom("fleet", "--save-profile", "fleet.ini", exits=3)
        (card,) = self.qualify("none", "--profile", "fleet.ini")
        self.assertAlmostEqual(card["checks"]["device_copy"]["floor"], 9.5, places=2)
        copy = self.failures("slow", SPEEDS, "--known-good", "1")["device_copy"]
        self.assertAlmostEqual(copy["floor"], 9, places=2)
        self.assertIn("known-good run 1", copy["source"])


class NoGpuTest(CliTest):
    def test_the_kernels_run_on_the_simulator_and_give_no_verdict(self):
        self.env |= stopped_clock()
        (card,) = self.json("qualify", "--level", "quick", "--junit", "out.xml", exits=3)["cards"]
        self.assertTrue(card["simulated"])
        self.assertEqual(having(card, "pass"), {"memory", "multiprocessors", "ops"})
        self.assertEqual(having(card, "fail"), set())
        self.assertEqual({card["checks"][name]["figure"] for name in SPEEDS}, {None})
        self.assertIn("<error ", (self.folder / "out.xml").read_text())

    def test_bad_input_is_refused_before_anything_runs(self):
        self.write("bad.ini", "[X]\n\ngem_f16 = 1\n")
        for options, code, message in [
            (["--level", "quik"], 2, "did you mean 'quick'"),
            (["--level", "quick", "--duration", "1h"], 2, "--level burn"),
            (["--duration", "soon"], 2, "--duration"),
            (["--profile", "bad.ini"], 2, "bad.ini:3"),
            (["--json", "missing/out.json"], 2, "missing/out.json"),
            (["--known-good", "golden"], 3, "--known-good"),
            (["--device", "gpu:0"], 3, "no gpu:0"),
        ]:
            with self.subTest(options):
                self.assertIn(message, self.headroom("qualify", *options, exits=code).stderr)
                self.assertFalse(self.db.exists())
