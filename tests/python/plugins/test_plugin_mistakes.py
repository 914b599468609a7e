"""Whatever a function does wrong costs one row, which names the cause."""

import shlex

import pytest
from plugin_command import ON_8_0, SAMPLES, TINY, Run, place

MISTAKES = SAMPLES / "mistakes.py"
PLUGIN = ("--plugin", MISTAKES, *ON_8_0)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("run"), "run", *TINY, "layout=spread", *PLUGIN, exits=1)


@pytest.mark.parametrize(
    "kernel, outcome, reason",
    [
        ("raises", "fault crash", f"ValueError: no good, at {place(MISTAKES, '# raises')}"),
        ("exits", "fault crash", f"sys.exit(0), at {place(MISTAKES, '# exits')}"),
        ("breaks_in_supports", "fault crash", place(MISTAKES, "# breaks_in_supports")),
        ("misspells", "fault crash", "did you mean 'cu_seqlens_q'?"),
        ("refuses", "unsupported", "it takes 32 channels, not 16"),
        ("refuses_beforehand", "unsupported", "not 16 channels"),
        ("changes_input", "wrong", "it changed its input 'k'"),
        ("forgets_lse", "wrong", "it gave no lse"),
        ("omits_lse", "pass", "lse is omitted, and so not checked"),
        ("omits_lse_in_its_place", "pass", "lse is omitted, and so not checked"),
        ("omits_lse_and_errs", "wrong", "out: expected"),
        ("errs_in_lse", "wrong", "lse: expected"),
        ("omits_all", "unchecked", "it omits every output"),
        ("transposes", "wrong", "shape [2, 5], and must have [5, 2]"),
        ("widens", "wrong", "dtype torch.float32, and must have torch.float16"),
        ("stays_on_host", "wrong", "device cpu, and must have cuda"),
        ("returns_too_much", "wrong", "it returned 3 values"),
        ("skips_a_row", "fault uninitialized", "out"),
        ("replays", "wrong", "its outputs do not depend on its inputs"),
        ("writes_between_rows", "fault out-of-bounds", "none of the case's rows or pages"),
        ("does_not_fit", "fault launch-limit", "166912"),
        ("hides_a_fault", "fault crash", "trap"),
        ("prints", "pass", "it launched no kernel"),
    ],
)
def test_the_row_names_the_cause(run, kernel, outcome, reason):
    assert run.outcome(kernel) == outcome
    assert reason in run[kernel]["reason"]


def test_printing_goes_to_standard_error(run):
    for text in ("on import", "by Python", "by C"):
        assert f"printed {text}" in run.stderr


def test_a_summary_cannot_hide_what_a_pass_left_out(run):
    assert "prints passed 1 case of prefill in which it launched no kernel" in run.stderr
    assert "omits_lse omits lse of prefill, which is not checked" in run.stderr


def test_a_hazard_is_listed_and_is_printed_once(run):
    assert run.outcome("has_a_hazard") == "pass"
    assert run["has_a_hazard"]["hazards"] == ["it bends a rule"]
    assert run.stderr.count("hazard: it bends a rule") == 1


def test_built_in_kernels_run_beside_them_and_variants_do_not(run):
    assert run.outcome("prefill_mma") == "pass"
    assert "crashes" not in {row["kernel"] for row in run.rows}


def test_pedantic_and_schedules_reach_the_function(tmp_path):
    chosen = ("--kernel", "has_a_hazard,needs_the_first_schedule", "--pedantic", "--schedules", "2")
    run = Run(tmp_path, "run", *TINY, *PLUGIN, *chosen, exits=1)
    assert run.outcome("has_a_hazard") == "fault race"
    assert run.outcome("needs_the_first_schedule") == "wrong"
    assert "schedule 2" in run["needs_the_first_schedule"]["reason"]


def test_a_crash_and_a_hang_name_their_lines_and_spare_the_next_kernel(tmp_path):
    chosen = ("--kernel", "crashes,hangs,refuses_last", "--timeout", "5")
    run = Run(tmp_path, "run", *TINY, *PLUGIN, *chosen, exits=1)
    assert run.outcome("refuses_last") == "unsupported"
    assert run.outcome("crashes") == "fault crash"
    assert run["crashes"]["reason"].endswith(f"fault), at {place(MISTAKES, '# crashes')}")
    assert run.outcome("hangs") == "timeout"
    assert run["hangs"]["reason"].endswith(place(MISTAKES, "# hangs"))


def test_a_failure_shrinks_to_a_reproducer_that_works(tmp_path):
    chosen = ("--kernel", "fails_when_long", "--shrink")
    run = Run(
        tmp_path, "run", *TINY[:2], "q_len=9", "head_dim=16", "batch=2", *PLUGIN, *chosen, exits=1
    )
    (shrunk,) = run.json["shrunk"]
    assert [shrunk["case"][axis] for axis in ("q_len", "batch", "head_dim")] == [7, 1, 1]
    again = Run(tmp_path, *shlex.split(shrunk["reproducer"])[1:], exits=1)
    assert again["fails_when_long"]["reason"] == shrunk["reason"]


def test_plan_asks_supports_and_calls_no_function(tmp_path):
    run = Run(tmp_path, "plan", *TINY, *PLUGIN, exits=1)
    assert run.outcome("raises") == "planned"
    assert run["refuses_beforehand"]["reason"] == "not 16 channels"
    assert run.outcome("breaks_in_supports") == "fault crash"
