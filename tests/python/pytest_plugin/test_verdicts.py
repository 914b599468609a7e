"""What the simulator finds must reach the report, whatever the test does with it."""

import re

IMPORTS = """
        import contextlib, unittest, pytest, headroom_gpu as hr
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
        class Unit(unittest.TestCase):
            def test_unit_PASSED(self):
                self.assertRaises(hr.Fault, overrun)
            def test_unit_FAILED(self):
                self.assertRaises(Exception, overrun)
        """
    )
    result = project.runpytest_subprocess("--headroom=9.0", "-v")
    assert result.ret == 1
    assert len(outcomes(result)) == 15
    assert outcomes(result) == {name: name.rpartition("_")[2] for name in outcomes(result)}
    result.stdout.fnmatch_lines(
        ["*test_swallowed_FAILED*", ">*the line to name", "E *out-of-bounds*", "*was caught*"]
    )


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
