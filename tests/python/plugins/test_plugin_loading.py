"""Finding Python, importing a plugin, and telling when it has changed."""

import subprocess
import sys
import venv

import pytest
from plugin_command import ON_8_0, SAMPLES, TINY, Run, headroom

from headroom_gpu import installation

REFUSES_OLD_CARDS = """
import torch
import headroom_gpu as hr
from helper import prefill

ON_IMPORT = torch.cuda.get_device_capability()
if ON_IMPORT < (8, 0):
    raise hr.Unsupported("it needs 8.0")

@hr.kernel(op="prefill", role="baseline")
def mine(**case):
    assert ON_IMPORT == torch.cuda.get_device_capability()
    return prefill(**case)
"""


@pytest.mark.parametrize(
    "source, message",
    [
        ("import ctypes\nctypes.string_at(0)", "(Segmentation fault), at {path}:2"),
        ("import headroom_gpu as hr\nhr.kernel('prefil')(print)", "did you mean 'prefill'?"),
    ],
)
def test_a_file_that_cannot_be_used_is_bad_input(tmp_path, source, message):
    path = tmp_path / "my plugin.py"
    path.write_bytes(source.encode())
    done = headroom(tmp_path, "run", *TINY, *ON_8_0, "--plugin", path, exits=2)
    assert message.format(path=path) in done.stderr


def test_a_python_that_is_missing_or_lacks_the_package_is_named(tmp_path):
    venv.create(tmp_path / "bare")
    command = ("run", *TINY, *ON_8_0, "--plugin", SAMPLES / "formulas.py")
    for python, message in [
        ("bare/bin/python", "needs the package"),
        ("none", "cannot start none"),
    ]:
        variables = {"HEADROOM_PYTHON": python}
        done = subprocess.run(
            [installation.command(), *command],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 3
        assert message in done.stderr
        assert "HEADROOM_PYTHON" in done.stderr


def test_each_architecture_has_its_own_import_and_resume_sees_an_edited_helper(tmp_path):
    (tmp_path / "mine.py").write_text(REFUSES_OLD_CARDS)
    helper = tmp_path / "helper.py"
    helper.write_text((SAMPLES / "formulas.py").read_text())
    chosen = ("--plugin", "mine.py", "--kernel", "mine", "--resume", "-j", "1")
    command = ("run", *TINY, *chosen, "--device", "sim:7.5,sim:8.0,sim:9.0")
    run = Run(tmp_path, *command, exits=0)
    assert [row["status"] for row in run.rows] == ["unsupported", "pass", "pass"]
    assert run.rows[0]["reason"] == "it needs 8.0"
    assert Run(tmp_path, *command, exits=0).json["run"] == 1
    helper.write_text(helper.read_text() + "# edited\n")
    assert Run(tmp_path, *command, exits=0).json["run"] == 2


def test_marking_needs_no_pytorch_and_refuses_bad_keywords():
    script = """
import sys, pytest, headroom_gpu as hr
assert hr.kernel(op="prefill")(len) is len
pytest.raises(TypeError, hr.kernel, len).match("needs an op")
pytest.raises(ValueError, hr.kernel, "prefill", role="best").match("baseline")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
