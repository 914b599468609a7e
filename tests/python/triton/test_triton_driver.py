import gc

import pytest
import torch
import triton
import triton.language as tl
from triton.runtime import Autotuner, JITFunction, driver
from triton_samples import double, multiply

import headroom_gpu as hr


def launch_double():
    x = torch.ones(128, device="cuda")
    compiled = double[(1,)](x, x, 128, 128)
    assert x.tolist() == [2] * 128
    return compiled


def test_each_architecture_has_its_own_kernels():
    with hr.simulate("8.0") as outer:
        first = launch_double()
        with hr.simulate("9.0") as inner:
            assert driver.active.get_current_device() == torch.cuda.current_device()
            launch_double()
            with pytest.raises(RuntimeError, match="compiled for sm_80, and this is sm_90"):
                first[(1, 1, 1)](0, 0, 0, 128)
        assert launch_double() is first
    assert (outer.launches[-1].ptx_target, inner.launches[0].ptx_target) == ("sm_80", "sm_90a")
    with hr.simulate("8.0"):
        assert launch_double() is first


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_all_is_restored():
    owners = (
        driver,
        JITFunction,
        Autotuner,
        triton.compiler.CompiledKernel,
        triton.knobs.compilation,
    )
    before = [dict(vars(owner)) for owner in owners]
    with hr.simulate("8.0"):
        kernel = triton.jit(double.fn)
        compiled = kernel[(1,)](*[torch.ones(128, device="cuda")] * 2, 128, 128)
    assert [dict(vars(owner)) for owner in owners] == before
    assert not kernel.device_caches
    with pytest.raises(RuntimeError, match="simulation, which has ended"):
        compiled.run(1, 1, 1, 0, compiled.function, None, None, None, None, 0, 0, 0, 128)
    del kernel, compiled
    gc.collect()


def test_warmup_resources_and_a_compiled_kernels_launch():
    with hr.simulate("8.0") as sim:
        compiled = double.warmup(torch.float32, torch.float32, 128, 128, grid=(1,))
        assert not sim.launches
        x = torch.ones(128, device="cuda")
        compiled[(1, 1, 1)](x, x, 128, 128)
        assert x.tolist() == [2] * 128
    assert 4 <= compiled.n_regs <= 32
    assert compiled.n_spills == 0
    assert sim.launches[0].resources["registers"] == compiled.n_regs


def test_spills():
    with hr.simulate("8.0") as sim:
        a = torch.ones(64, 64, device="cuda", dtype=torch.float16)
        c = torch.empty(64, 64, device="cuda")
        compiled = multiply[(1,)](a, a, c, 64, 64, 32, maxnreg=32)
        assert (c == 64).all()
    assert compiled.n_regs == 32
    assert sim.launches[0].resources["spill_bytes"] == 4 * compiled.n_spills > 0


def test_too_much_shared_memory_depends_on_the_card():
    def launch():
        a = torch.ones(32, 1024, device="cuda", dtype=torch.float16)
        multiply[(1,)](a, a, torch.empty(32, 32, device="cuda"), 1024, 32, 256, num_stages=5)

    with hr.simulate("8.0"):
        launch()
    with hr.simulate("8.6"), pytest.raises(triton.OutOfResources) as raised:
        launch()
    assert (raised.value.required, raised.value.limit) == (131072, 101376)


def test_too_many_threads():
    with hr.simulate("8.0"), pytest.raises(triton.OutOfResources, match="threads.*2048.*1024"):
        double[(1,)](*[torch.ones(128, device="cuda")] * 2, 128, 128, num_warps=64)


def test_launch_hooks(monkeypatch):
    with hr.simulate("8.0") as sim:
        seen = []
        for hook in "launch_enter_hook", "launch_exit_hook":
            note = lambda launch: seen.append((launch.get()["name"], len(sim.launches)))  # noqa: E731
            monkeypatch.setattr(triton.knobs.runtime, hook, note)
        launch_double()
    assert seen == [("double", 0), ("double", 1)]


@pytest.mark.parametrize("name", ["do_bench", "do_bench_cudagraph"])
def test_no_time_is_made_up(name):
    bench = getattr(triton.testing, name)  # as when it is imported first
    code = bench.__code__
    with hr.simulate("8.0") as sim:
        low, high = bench(launch_double, quantiles=[0.2, 0.8])
        assert f"{low:.1f}" == "nan" and len(sim.launches) == 1 and not sim.failures
        with pytest.raises(hr.Unchecked, match="no times"):
            assert bench(launch_double) < high
    assert bench.__code__ is code


def test_device_print_and_libdevice(capfd):
    from triton.language.extra import libdevice

    @triton.jit
    def show(source):
        tl.device_print("angle", libdevice.asin(tl.load(source)))

    with hr.simulate("8.0"):
        show[(1,)](torch.ones(1, device="cuda"), num_warps=1)
    assert "angle: 1.570796" in capfd.readouterr().out
