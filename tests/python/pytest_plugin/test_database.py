"""--headroom-db, as the gate and the report read it."""

import json
import shlex
import sqlite3

import pytest

TESTS = """
    import os, pytest
    from ptx_kernels import *
    CHANGE = os.environ["CHANGE"]

    @pytest.fixture(scope="module")
    def shared():
        fill()

    def test_a(shared):
        fill(extra="add.u32 %r1, %r0, 1;" * (CHANGE == "slower"))
        fill()

    def test_b(shared):
        if CHANGE == "interrupted":
            raise KeyboardInterrupt
        assert fill() == (0, 1, 2, 3 + (CHANGE == "wrong"))
        if CHANGE == "overrun":
            overrun()
"""


@pytest.fixture
def gate(project, headroom, monkeypatch):
    """Runs the base, then the head with the change. Returns the gate's exit code and findings."""
    project.makepyfile(test_it=TESTS)
    db = project.path.parent / f"{project.path.name}.db"

    def run(change, *args, devices="9.0", base=()):
        for label, variant, more in (("base", "", base), ("head", change, args)):
            monkeypatch.setenv("CHANGE", variant)
            options = "--headroom-db", db, "--headroom-label", label
            project.runpytest_subprocess(f"--headroom={devices}", *options, *more)
        done = headroom("gate", "--db", db, "--base=base", "--head=head", "--json=-")
        findings = json.loads(done.stdout)["findings"]
        return done.returncode, {(each["kind"], each["name"]) for each in findings}

    run.db = db
    return run


def test_another_order_and_xdist_change_nothing(gate, headroom):
    reverse = "test_it.py::test_b", "test_it.py::test_a"
    assert gate("", *reverse, "-p", "xdist.plugin", "-n1", devices="8.0,9.0") == (0, set())
    query = (
        "SELECT name, cc, global_write_sectors FROM results WHERE run_id = 2 AND kernel = 'fill'"
    )
    assert sorted(sqlite3.connect(gate.db).execute(query)) == [
        ("test_it.py::test_a", 80, 2),
        ("test_it.py::test_a", 90, 2),
        ("test_it.py::test_b", 80, 1),
        ("test_it.py::test_b", 90, 1),
    ]
    assert headroom("report", "--db", gate.db, "--out=report").returncode == 0


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ("slower", ("counter", "test_it.py::test_a")),
        ("wrong", ("broke", "test_it.py::test_b")),
        ("overrun", ("broke", "test_it.py::test_b")),
    ],
)
def test_a_regression(gate, change, finding):
    assert gate(change) == (1, {finding})


def test_a_partial_session_has_lost_tests(gate):
    assert gate("", "-k", "test_a") == (1, {("lost", "test_it.py::test_b")})


def test_an_interrupted_session_has_no_verdict_even_where_the_base_lacks_the_rest(gate):
    assert gate("interrupted", base=("-k", "test_a")) == (3, set())


def test_a_reproducer_runs_where_the_session_was_started(project, monkeypatch):
    project.makeini("[pytest]")
    project.makepyfile(**{"it's here/test_it": "def test_a(): assert 0"})
    monkeypatch.chdir("it's here")
    project.runpytest_subprocess("--headroom=9.0", "--headroom-db=x.db")
    query = "SELECT reproducer FROM results WHERE status = 'wrong'"
    [[command]] = sqlite3.connect("x.db").execute(query)
    project.runpytest_subprocess(*shlex.split(command)[1:]).assert_outcomes(failed=1)
