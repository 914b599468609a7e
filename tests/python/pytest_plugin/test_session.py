"""Several processes must look like one pytest session."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

BOTH = "--headroom=8.0,9.0"
FAILS_ON_90 = """
    from ptx_kernels import *

    def test_a(sim):
        assert sim.card.cc != 90

    class TestB:
        def test_b(self):
            print("printed on", device().card.cc)
"""


def ran(result):
    return [line.split()[0] for line in result.outlines if " PASSED" in line or " FAILED" in line]


def test_imports_fixtures_and_classes_are_all_inside_the_simulation(project):
    project.makeconftest("""
        import pytest, ptx_kernels
        CC = ptx_kernels.device().card.cc

        def pytest_addoption(parser):
            parser.addoption("--mine")

        @pytest.fixture(scope="session")
        def shared(sim):
            yield CC, ptx_kernels.fill()
            ptx_kernels.fill()
    """)
    project.makepyfile("""
        import unittest, warnings, pytest
        from ptx_kernels import *
        fill()

        @pytest.mark.skipif(device().card.cc < 90, reason="needs Hopper")
        def test_launches_are_its_own(shared, sim, request):
            assert shared == (90, (0, 1, 2, 3)) and request.config.option.mine == "x"
            assert sim.launches == []
            fill()
            assert [launch.name for launch in sim.launches] == ["fill"]

        @pytest.mark.headroom("8.0")
        def test_idle(sim):
            warnings.warn("look out")
            assert sim.launches == []

        class Old(unittest.TestCase):
            def test_unit(self):
                fill()
    """)
    result = project.runpytest_subprocess("--headroom= 8.0, H100-SXM,8.0", "--mine=x", "-rs")
    result.assert_outcomes(passed=4, skipped=2, warnings=1)
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [
            "*UserWarning: look out",
            "sim:8.0: 2 launches checked, in 1 test; 1 skipped",
            "  1 test passed and launched nothing:",
            "    *::test_idle[[]sim:8.0]",
            "sim:h100-sxm: 5 launches checked, in 2 tests; 1 skipped",
            "SKIPPED*needs Hopper",
        ]
    )


@pytest.mark.parametrize("xdist", [[], ["-p", "xdist.plugin", "-n2"]], ids=["alone", "xdist"])
def test_one_summary_one_junit_file_and_last_failed(project, xdist):
    project.makepyfile(test_it=FAILS_ON_90)
    result = project.runpytest_subprocess(BOTH, "--junit-xml=out.xml", *xdist)
    result.assert_outcomes(passed=3, failed=1)
    assert result.ret == 1
    assert result.stdout.str().count("test session starts") == 1
    cases = ElementTree.parse(project.path / "out.xml").iter("testcase")
    assert {case.get("name"): case.find("failure") is not None for case in cases} == {
        "test_a[sim:8.0]": False,
        "test_b[sim:8.0]": False,
        "test_a[sim:9.0]": True,
        "test_b[sim:9.0]": False,
    }
    assert ran(project.runpytest_subprocess(BOTH, "--lf", "-v")) == ["test_it.py::test_a[sim:9.0]"]


def test_selection(project):
    project.makepyfile(test_it=FAILS_ON_90)
    result = project.runpytest_subprocess(BOTH, "-k", "test_b or sim:8.0", "--collect-only", "-q")
    assert result.outlines[:3] == [
        "test_it.py::test_a[sim:8.0]",
        "test_it.py::TestB::test_b[sim:8.0]",
        "test_it.py::TestB::test_b[sim:9.0]",
    ]
    result.stdout.fnmatch_lines(["3/4 tests collected (1 deselected)*"])
    ids = "test_it.py::test_a[sim:8.0]", "test_it.py::TestB"
    result = project.runpytest_subprocess(BOTH, "-s", *ids)
    result.assert_outcomes(passed=3)
    result.stdout.fnmatch_lines(["*printed on 80", "sim:9.0: 1 item", "*printed on 90"])
    assert project.runpytest_subprocess("--headroom=8.0", "-k", "nothing").ret == 5


def test_failures_are_counted_over_all_devices(project):
    project.makepyfile("def test_a(): assert 0\ndef test_b(): assert 0")
    result = project.runpytest_subprocess(f"{BOTH},12.0", "--maxfail=3")
    result.assert_outcomes(failed=3)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["sim:9.0: *; 1 test not run", "sim:12.0: not run"])


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def test_a(): pytest.skip('no nvidia-smi')", "every test was skipped*"),
        ("def test_a(): pass\ndef test_b(): pytest.exit('done', 0)", "*did not run to its end"),
    ],
)
def test_a_session_with_no_failure_may_still_have_no_verdict(project, source, reason):
    project.makepyfile(f"import pytest\n{source}")
    result = project.runpytest_subprocess("--headroom=9.0")
    assert result.ret == 3
    result.stdout.fnmatch_lines([f"no verdict: {reason}"])


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_failed_subtest_fails_its_test(project):
    project.makepyfile("def test_a(subtests):\n    with subtests.test(): assert 0")
    project.runpytest_subprocess("--headroom=9.0").assert_outcomes(failed=2)


def test_a_crash_costs_one_test(project):
    project.makepyfile("""
        import os
        def test_before(): pass
        def test_killed(): os.kill(os.getpid(), 9)
        def test_exits(): os._exit(0)
        def test_after(): pass
    """)
    result = project.runpytest_subprocess("--headroom=9.0")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*crashed: signal 9*", "*ended unexpectedly, with exit code 0*"])


@pytest.mark.parametrize(
    ("source", "status"), [("import os; os._exit(0)", 1), ("import no_such_module", 2)]
)
def test_a_file_that_cannot_be_imported(project, source, status):
    project.makepyfile(source)
    result = project.runpytest_subprocess("--headroom=9.0")
    result.assert_outcomes(errors=1)
    assert result.ret == status


@pytest.mark.parametrize("kill", [os.killpg, os.kill])
def test_ctrl_c_ends_the_session_and_its_child(project, kill):
    project.makepyfile("""
        import pytest, time

        @pytest.fixture
        def resource():
            yield
            print("torn down")

        def test_before(): pass
        def test_waits(resource):
            print("waiting", flush=True)
            time.sleep(3600)
    """)
    with subprocess.Popen(
        [sys.executable, "-m", "pytest", BOTH, "-s"],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        assert any("waiting" in line for line in parent.stdout)
        kill(parent.pid, signal.SIGINT)
        rest = parent.stdout.read()
    assert parent.returncode == 2
    for text in ("torn down", "sim:9.0: not run", "KeyboardInterrupt", "1 passed"):
        assert text in rest


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--headroom=9.5"], "*9.5*"),
        (["--headroom="], "*needs architectures*"),
        (["--headroom=9.0", "--headroom-schedules=0"], "*schedules must be from 1*"),
        (["--headroom=9.0", "missing.py"], "*not found: missing.py"),
        (["--headroom=9.0", "test_it.py::test_a[sim:8.0]"], "*--headroom does not name"),
        (["--headroom-db=x.db"], "*needs --headroom*"),
        (["--headroom=9.0", "--headroom-db=test_it.py"], "*--headroom-db: *"),
    ],
)
def test_bad_usage(project, args, message):
    project.makepyfile(test_it=FAILS_ON_90)
    result = project.runpytest_subprocess(*args)
    assert result.ret == 4
    result.stderr.fnmatch_lines([message])


def test_without_the_option(project):
    project.makepyfile("""
        import contextlib, sys

        def test_nothing_is_loaded():
            assert "headroom_gpu.device" not in sys.modules

        def test_sim_is_one_for_this_test(sim):
            import ptx_kernels
            ptx_kernels.fill()
            assert (sim.card.cc, len(sim.launches)) == (90, 1)

        def test_raised(sim):
            __import__("ptx_kernels").overrun()

        def test_swallowed(sim):
            with contextlib.suppress(Exception):
                __import__("ptx_kernels").overrun()
    """)
    result = project.runpytest_subprocess()
    result.assert_outcomes(passed=3, failed=1, errors=1)
    result.stdout.fnmatch_lines(["ERROR *::test_swallowed - *out-of-bounds*"])


def test_the_debugger(project):
    project.makepyfile("def test_it(sim): assert 0")
    command = sys.executable, "-m", "pytest", "--headroom=8.0", "--pdb"
    result = project.run(*command, stdin=b"p sim.card.cc + 1\nc\n")
    result.stdout.fnmatch_lines(["(Pdb) 81", "*1 failed*"])
