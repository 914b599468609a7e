import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import headroom_gpu


@pytest.fixture
def project(pytester, monkeypatch, tmp_path):
    """A user's project, which starts quickly since it cannot see PyTorch or Triton."""
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(torch=None, triton=None)"
    )
    shutil.copy(Path(__file__).with_name("ptx_kernels.py"), tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(headroom_gpu.__file__).parents[1]}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "headroom_gpu.pytest_plugin")
    monkeypatch.setenv("COLUMNS", "200")
    for name in [name for name in os.environ if name.startswith("PYTEST_XDIST")]:
        monkeypatch.delenv(name)
    return pytester


@pytest.fixture
def headroom():
    def run(*args):
        command = [sys.executable, "-m", "headroom_gpu", *args]
        return subprocess.run(command, capture_output=True, text=True)

    return run
