"""What the simulator finds must reach the report, whatever the test does with it."""

import re
import sqlite3

IMPORTS = """
        import contextlib, multiprocessing, unittest, pytest, headroom_gpu as hr
        from ptx_kernels import *
"""


def outcomes(result):
    found = re.findall(r"::(\w+)\[sim:9.0\] ([A-Z]+)", result.stdout.str())
    return dict(found)


def test_a_fault_fails_unless_it_is_expected_by_name(project):
    project.makepyfile(
        test_it=IMPORTS
        + """
        def test_raised_FAILED():
            overrun()
        def test_next_PASSED(sim):
            assert sim.launches == sim.failures == [] and fill() == (0, 1, 2, 3)
        @pytest.fixture
        def own_simulation():
            with hr.simulate("8.0"):
                yield
        def test_in_own_simulation_PASSED(own_simulation):
            with pytest.raises(hr.Fault):
                overrun()
        def test_swallowed_FAILED():
            try:
                overrun()  # the line to name
            except Exception:
                pass
        def test_skipped_FAILED():
            with contextlib.suppress(hr.Fault):
                overrun()
            pytest.skip("no GPU")
        def test_any_exception_FAILED():
            with pytest.raises(Exception):
                overrun()
        def test_expected_PASSED():
            with pytest.raises(hr.Fault, match="out-of-bounds"):
                overrun()
        def test_only_one_expected_FAILED():
            with pytest.raises(hr.Fault):
                overrun()
            with contextlib.suppress(hr.Fault):
                overrun()
        def test_nested_FAILED():
            with hr.simulate("8.0"), contextlib.suppress(hr.Fault):
                overrun()
        @pytest.mark.xfail
        def test_xfail_FAILED():
            overrun()
        @pytest.mark.xfail(raises=hr.Fault)
        def test_xfail_XFAIL():
            overrun()
        @pytest.fixture
        def swallows():
            with contextlib.suppress(hr.Fault):
                overrun()
        def test_fixture_ERROR(swallows):
            pass
        def test_with_unchecked_FAILED():
            for kernel in (unknown, overrun):
                with contextlib.suppress(hr.Error):
                    kernel()
        @pytest.mark.xfail(raises=hr.Fault)
        def test_xfail_UNCHECKED():
            with contextlib.suppress(hr.Unchecked):
                unknown()
            overrun()
        def in_a_fork(function):
            process = multiprocessing.get_context("fork").Process(target=function)
            process.start(), process.join()
        def test_fork_FAILED():
            in_a_fork(overrun)
        def test_nested_in_a_fork_FAILED():
            in_a_fork(test_nested_FAILED)
        def test_fork_UNCHECKED():
            in_a_fork(unknown)
        def test_fork_PASSED():
            in_a_fork(fill)
        class Unit(unittest.TestCase):
            def test_unit_PASSED(self):
                self.assertRaises(hr.Fault, overrun)
            def test_unit_FAILED(self):
                self.assertRaises(Exception, overrun)
        """
    )
    result = project.runpytest_subprocess("--headroom=9.0", "-v")
    assert result.ret == 1
    assert len(outcomes(result)) == 20
    assert outcomes(result) == {name: name.rpartition("_")[2] for name in outcomes(result)}
    result.stdout.fnmatch_lines(
        ["*test_swallowed_FAILED*", ">*the line to name", "E *out-of-bounds*", "*was caught*"]
    )


def test_a_failure_ends_at_the_users_line_not_in_triton(project):
    project.makepyfile(
        jit="import ptx_kernels\n__name__ = 'triton.runtime.jit'\ndef run(): ptx_kernels.overrun()",
        test_it="import jit\ndef test_a(): jit.run()",
    )
    assert "jit.py" not in project.runpytest_subprocess("--headroom=9.0").stdout.str()


def test_unchecked_gives_no_verdict(project):
    project.makepyfile(
        IMPORTS
        + """
        def test_raised():
            unknown()
        def test_skipped():
            try:
                unknown()
            except hr.Unchecked:
                pytest.skip()
        def test_expected():
            with pytest.raises(hr.Unchecked):
                unknown()
        @pytest.mark.xfail
        def test_xfail():
            unknown()
        """
    )
    result = project.runpytest_subprocess("--headroom=9.0", "-v")
    assert list(outcomes(result).values()) == ["UNCHECKED"] * 4
    assert result.ret == 3
    result.stdout.fnmatch_lines(["*nothing was checked", "no verdict: *test_skipped*pmevent*"])


def test_faults_outside_any_test(project):
    swallow = (
        "import contextlib, ptx_kernels\nwith contextlib.suppress(Exception): ptx_kernels.overrun()"
    )
    project.makepyfile(test_it=swallow, test_fine="def test_fine(): pass", swallows=swallow)
    project.makeconftest("""
        def pytest_sessionfinish(session):
            if session.items:
                import swallows
    """)
    result = project.runpytest_subprocess("--headroom=9.0", "--continue-on-collection-errors")
    result.assert_outcomes(passed=1, errors=2)
    result.stdout.fnmatch_lines(["ERROR test_it.py[[]sim:9.0]*", "ERROR session[[]sim:9.0]*"])


def test_a_fault_in_the_last_hook(project):
    project.makepyfile("def test_fine(): pass")
    project.makeconftest("""
        import contextlib, ptx_kernels
        def pytest_unconfigure():
            with contextlib.suppress(Exception):
                ptx_kernels.overrun()
    """)
    result = project.runpytest_subprocess("--headroom=9.0")
    result.assert_outcomes(passed=1, errors=1)
    assert result.ret == 1


def test_a_hook_that_makes_skips_of_failures_does_not_hide_a_fault(project):
    project.makeconftest("""
        import pytest
        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport():
            report = yield
            if report.failed:
                report.outcome, report.longrepr = "skipped", ("", 0, "no such GPU")
            return report
    """)
    project.makepyfile("from ptx_kernels import *\ndef test_a(): overrun()\ndef test_b(): 1 / 0")
    result = project.runpytest_subprocess("--headroom=9.0", "-v")
    assert (result.ret, outcomes(result)) == (1, {"test_a": "FAILED", "test_b": "SKIPPED"})


def test_a_rerun_clears_a_failed_assertion_but_not_a_fault(project):
    """The hook does what pytest-rerunfailures does."""
    project.makeconftest("""
        from _pytest.runner import runtestprotocol
        def pytest_runtest_protocol(item, nextitem):
            item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
            *first, _ = runtestprotocol(item, nextitem=nextitem, log=False)
            first[-1].outcome = "rerun"
            for report in first + runtestprotocol(item, nextitem=nextitem, log=False):
                item.ihook.pytest_runtest_logreport(report=report)
            item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
            return True
    """)
    project.makepyfile(
        IMPORTS
        + """
        kernels, answers = [fill, overrun], [True, False]
        def test_fault():
            kernels.pop()()
        def test_noise():
            assert fill() and answers.pop()
        """
    )
    result = project.runpytest_subprocess("--headroom=9.0", "-v", "--headroom-db=x.db")
    assert (result.ret, outcomes(result)) == (1, {"test_fault": "FAILED", "test_noise": "PASSED"})
    result.stdout.fnmatch_lines(["E *out-of-bounds*", "*is from an earlier attempt*"])
    query = "SELECT status, global_write_sectors FROM results WHERE name LIKE '%test_noise'"
    assert set(sqlite3.connect("x.db").execute(query)) == {("pass", None), ("pass", 1)}


def test_hazards_and_suppressions(project):
    project.makepyfile(
        IMPORTS
        + """
        def test_hazard():
            fill(), hazard()
        def test_race():
            race()
        def test_options(sim):
            options = sim.options.autotune, sim.options.schedules
            assert options == ((2, 3) if sim.options.pedantic else ("all", 1))
        """
    )
    project.makefile(".txt", known="race:other@1  # stale")
    options = "--headroom-suppress=race:fill@1-99", "--headroom-suppressions", "known.txt"
    result = project.runpytest_subprocess("--headroom=9.0", *options)
    assert [line for line in result.outlines + result.errlines if "matched nothing" in line] == [
        "the suppression 'race:other@1' matched nothing"
    ]
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(
        ["hazard: a rule was bent", "  in *::test_hazard*", "suppressed: race:fill@1-99"]
    )
    options = "--headroom-pedantic", "--headroom-autotune=2", "--headroom-schedules=3"
    project.runpytest_subprocess("--headroom=9.0", *options).assert_outcomes(passed=1, failed=2)


def test_a_library_that_reaches_a_real_gpu_gives_no_verdict(project):
    """The driver is made up: its one device has a context once `launch` has been called."""
    driver = """
        static int is_active;
        void launch(void) { is_active = 1; }
        int cuDeviceGetCount(int *count) { return *count = 1, 0; }
        int cuDevicePrimaryCtxGetState(int d, int *f, int *out) { return *out = is_active, 0; }
    """
    source = project.makefile(".c", driver)
    assert project.run("cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", source).ret == 0
    project.makepyfile(
        cupy="import ctypes; launch = ctypes.CDLL('./a.out').launch",
        test_it="import cupy\ndef test_imports(sim): pass\ndef test_launches(sim): cupy.launch()",
    )
    result = project.runpytest_subprocess("--headroom=9.0", "-v")
    assert outcomes(result) == {"test_imports": "PASSED", "test_launches": "UNCHECKED"}
    result = project.runpytest_subprocess()
    result.stdout.fnmatch_lines(["ERROR *test_launches - *a real GPU was used: kernels of cupy*"])
