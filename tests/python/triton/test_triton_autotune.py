import pytest
import torch
import triton
import triton.language as tl
from triton_samples import double, multiply

import headroom_gpu as hr


def tuned(kernel, blocks=(32, 64, 128), key=(), **options):
    return triton.autotune([triton.Config({"BLOCK": n}) for n in blocks], key, **options)(kernel)


def over(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


def launch(kernel, n=128, *more, make=torch.empty):
    x, y = torch.arange(1.0, n + 1, device="cuda"), make(n, device="cuda")
    kernel[over(n)](x, y, n, *more)
    return x, y


def grids(sim):
    return [(launch.grid[0], launch.trial) for launch in sim.launches]


@triton.jit
def flawed(source, target, n, FLAW: tl.constexpr, BLOCK: tl.constexpr):
    """Doubles, with a flaw at a BLOCK of 64."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if BLOCK == 64 and FLAW == "unmasked":
        n += 64
    if BLOCK == 64 and FLAW == "short":
        n -= 1
    value = 2 * tl.load(source + at, mask=at < n)
    if BLOCK == 64 and FLAW == "wrong":
        value += 100
    if BLOCK == 64 and FLAW == "slight":
        value *= 1.001
    if BLOCK == 64 and FLAW == "smallest":
        value = tl.where(at == 0, 0, value)
    if BLOCK == 64 and FLAW == "coarse":
        value = (value / 3).to(tl.bfloat16).to(tl.float32) * 3
    if BLOCK == 64 and FLAW == "swapped":
        at ^= 1
    tl.store(target + at, value, mask=at < n)


def test_every_config_is_checked_once_for_each_problem():
    kernel = tuned(double)
    with hr.simulate("8.0", pedantic=True) as sim:
        x, y = launch(kernel)
        assert torch.equal(y, 2 * x)
        launch(kernel)
        launch(kernel, 64)
    first = [(4, True), (2, True), (1, True), (4, False)]
    assert grids(sim) == [*first, (4, False), (2, True), (1, True), (1, True), (2, False)]


def test_no_choice_outlives_the_simulation(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    kernel = tuned(double, key=["n"], cache_results=True, do_bench=pytest.fail)
    for _ in range(2):
        with hr.simulate("8.0") as sim:
            launch(kernel)
        assert len(sim.launches) == 4
    assert not kernel.cache
    assert not list(tmp_path.rglob("*.autotune.json"))


def test_a_seeded_few():
    seen = []
    for _ in range(2):
        with hr.simulate("8.0", autotune=2) as sim, pytest.warns(match="left 1 of the 3 configs"):
            launch(tuned(double))
        seen.append(grids(sim))
    assert seen[0] == seen[1]
    assert len(seen[0]) == 3


def test_a_fault_names_its_config():
    kernel = tuned(flawed)
    with hr.simulate("8.0"):
        launch(kernel, 128, "unmasked")
        for _ in range(2):
            with pytest.raises(hr.Fault, match="under the config BLOCK: 64"):
                launch(kernel, 96, "unmasked")


@pytest.mark.parametrize("blocks", [(64, 32), (32, 64), (32, 64, 128)])
def test_one_config_does_not_hide_what_another_leaves_out(blocks):
    with hr.simulate("8.0") as sim:
        x, y = launch(tuned(flawed, blocks), 128, "short", make=torch.zeros)
        assert y[127] == 0
        assert "disagree about 'target' + 127" in sim.hazards[0]
        x, y = launch(tuned(flawed, blocks), 128, "short")
        with pytest.raises(hr.Fault, match="'source'"):
            double[(1,)](y, x, 128, 128)


@pytest.mark.parametrize("blocks", [(64, 32), (32, 64, 128)])
def test_different_results_give_no_verdict(blocks):
    with hr.simulate("8.0"), pytest.raises(hr.Unchecked, match=r"'target' \+ 0, which is (10)?2"):
        launch(tuned(flawed, blocks), 128, "wrong")


@pytest.mark.parametrize(
    ("flaw", "dtype"),
    [("slight", torch.float32), ("smallest", torch.float32), ("smallest", torch.bfloat16)],
)
def test_an_error_is_seen_once_it_exceeds_rounding(flaw, dtype):
    def make(n, device):
        return torch.empty(n, dtype=dtype, device=device)

    with hr.simulate("8.0"), pytest.raises(hr.Unchecked, match="disagree about 'target'"):
        launch(tuned(flawed, (32, 64)), 128, flaw, make=make)


def test_the_right_values_in_the_wrong_places():
    with hr.simulate("8.0"), pytest.raises(hr.Unchecked, match="disagree about 'target'"):
        launch(tuned(flawed, (64, 32)), 128, "swapped")


def test_a_single_result_is_compared_too():
    with hr.simulate("8.0"), pytest.raises(hr.Unchecked, match="disagree about 'target'"):
        launch(tuned(flawed, (64, 32)), 1, "wrong")


def test_the_caller_judges_the_least_precise_config():
    with hr.simulate("8.0", pedantic=True):
        x, y = launch(tuned(flawed, (32, 64)), 128, "coarse")
        assert 0 < (y - 2 * x).abs().max() <= 1


@pytest.mark.parametrize("total", [tl.float32, tl.float16, tl.bfloat16], ids=str)
def test_sums_may_round_in_any_order(total):
    @triton.jit
    def row_sums(source, sums, TOTAL: tl.constexpr, BLOCK: tl.constexpr):
        parts = tl.zeros([BLOCK], TOTAL)
        for start in range(0, 512, BLOCK):
            parts += tl.load(source + tl.program_id(0) * 512 + start + tl.arange(0, BLOCK)).to(
                TOTAL
            )
        tl.store(sums + tl.program_id(0), tl.sum(parts.to(tl.float32)))

    with hr.simulate("8.0", pedantic=True):
        torch.manual_seed(0)
        x, sums = torch.randn(32, 512, device="cuda"), torch.empty(32, device="cuda")
        tuned(row_sums, (64, 256))[(32,)](x, sums, total)
        torch.testing.assert_close(sums, x.sum(1), atol=0.5, rtol=0)


def test_partial_sums_may_follow_the_config():
    @triton.jit
    def partial_sums(source, sums, n, BLOCK: tl.constexpr):
        total = 0.0
        for start in range(tl.program_id(0) * BLOCK, n, 16 * BLOCK):
            total += tl.sum(tl.load(source + start + tl.arange(0, BLOCK)))
        tl.store(sums + tl.program_id(0), total)

    with hr.simulate("8.0"):
        x, sums = torch.randn(1024, device="cuda"), torch.empty(16, device="cuda")
        tuned(partial_sums, (32, 64))[(16,)](x, sums, 1024)
        torch.testing.assert_close(sums.sum(), x.sum(), atol=1e-4, rtol=0)


@triton.jit
def accumulate(source, target, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(target + at, tl.load(source + at))


@pytest.mark.parametrize(("option", "start"), [("restore_value", 1), ("reset_to_zero", 0)])
def test_updates_in_place(option, start):
    kernel = tuned(accumulate, (32, 64), **{option: ["target"]})
    with hr.simulate("8.0", pedantic=True):
        x, y = launch(kernel, make=torch.ones)
        assert torch.equal(y, x + start)
        x, y = launch(kernel, 64, make=torch.ones)  # A card would not tune again.
        assert torch.equal(y, x + 1)


def test_an_update_that_nothing_restores_is_wrong_as_on_a_card():
    with hr.simulate("8.0") as sim:
        x, y = launch(tuned(accumulate, (32, 64)), make=torch.zeros)
        assert not torch.equal(y, x)
    assert "changes 'target' again" in sim.hazards[0]


def test_hooks_and_pruning():
    calls = []
    configs = [
        triton.Config({"BLOCK": n}, pre_hook=lambda named: calls.append(named["BLOCK"]))
        for n in (32, 64, 128)
    ]
    kernel = triton.autotune(
        configs,
        [],
        prune_configs_by={"early_config_prune": lambda configs, named, **_: configs[1:]},
        pre_hook=lambda named, reset_only=False: calls.append("reset" if reset_only else "pre"),
        post_hook=lambda named, exception: calls.append("post"),
    )(double)
    with hr.simulate("8.0"):
        launch(kernel)
    assert calls == [64, "pre", "post", 128, "pre", "post", "reset", 64]
    assert kernel.best_config is configs[1]


def test_configs_that_do_not_fit():
    large, small = (triton.Config({"STEP": step}, num_stages=5) for step in (256, 32))
    with hr.simulate("8.6") as sim:
        a = torch.ones(32, 1024, device="cuda", dtype=torch.float16)
        arguments = a, a, torch.empty(32, 32, device="cuda"), 1024, 32
        triton.autotune([large, small], [])(multiply)[(1,)](*arguments)
        assert len(sim.launches) == 2
        with pytest.raises(triton.OutOfResources):
            triton.autotune([large, large], [])(multiply)[(1,)](*arguments)
    assert not sim.failures
