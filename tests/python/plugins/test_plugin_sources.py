"""Which modules belong to a plugin. These need no PyTorch, and so not the command."""

import subprocess
import sys

import pytest

IMPORT = """
import sys
from headroom_gpu.plugins import importing, outcomes, sources, trace
import os; os.dup2(os.open("trace", os.O_RDWR | os.O_CREAT), trace.DESCRIPTOR)
try:
    kernels, _ = importing.import_plugins(sys.argv[1:])
    print("stamp", sources.imports_stamp({kernel.path for kernel in kernels}))
except Exception as error:
    print(outcomes.outcome_of(error)["reason"])
"""
MARKED = "import headroom_gpu as hr\n@hr.kernel('prefill', name=__name__)\ndef f():\n    pass\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def imported(folder, *plugins):
    command = [sys.executable, "-c", IMPORT, *plugins]
    return subprocess.check_output(command, cwd=folder, text=True)


@pytest.mark.parametrize(
    "source, message",
    [
        ("\nimport not_there", "No module named 'not_there', at {path}:2"),
        ("\ufeffdef mine():\r\n    pass\r\n", "it marks no function with @hr.kernel"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, source, message):
    write(tmp_path, {"my plugin.py": source})
    assert message.format(path=tmp_path / "my plugin.py") in imported(tmp_path, "my plugin.py")


@pytest.mark.parametrize(
    "statement, edited",
    [
        ("from helper import go", "helper.py"),
        ("import os, helper as h", "deeper.py"),
        ("importlib.import_module('parts.one')", "parts/two/three.py"),
    ],
)
def test_the_stamp_covers_what_a_function_imports(tmp_path, statement, edited):
    files = {"mine.py": f"{MARKED}    {statement}\n", "helper.py": "import deeper", "deeper.py": ""}
    write(tmp_path / "a", files | {"parts/two/three.py": ""})
    before = imported(tmp_path, "a/mine.py")
    write(tmp_path, {"a/unrelated.py": "pass"})
    assert imported(tmp_path, "a/mine.py") == before
    write(tmp_path / "a", {edited: "import deeper  # edited"})
    assert imported(tmp_path, "a/mine.py") != before


@pytest.mark.parametrize(
    "old, new, helper, clashes",
    [
        ("import helper", "import helper", "helper.py", True),
        ("import helper.one", "from helper import one", "helper/one.py", True),
        ("    import helper", "", "helper.py", True),
        ("import helper", "", "helper.py", False),
    ],
)
def test_a_plugin_never_gets_anothers_module(tmp_path, old, new, helper, clashes):
    write(tmp_path / "old", {"mine.py": MARKED + old, helper: ""})
    write(tmp_path / "new", {"mine.py": MARKED + new, helper: ""})
    said = imported(tmp_path, "old/mine.py", "new/mine.py")
    assert (f"the module helper is {tmp_path}/new/helper" if clashes else "stamp") in said


def test_a_kernel_cannot_hide_another_files_of_the_same_name(tmp_path):
    write(tmp_path, dict.fromkeys(["old.py", "new.py"], MARKED.replace("__name__", "'mine'")))
    assert "new.py: two kernels of prefill are named mine" in imported(tmp_path, "old.py", "new.py")
    assert imported(tmp_path, "old.py", "./old.py").startswith("stamp")


def test_plugins_in_one_folder_share_modules(tmp_path):
    plugins = {"a/one.py": MARKED + "import helper", "a/two.py": MARKED + "import helper, one"}
    write(tmp_path, plugins | {"a/helper.py": ""})
    assert imported(tmp_path, *plugins).startswith("stamp")
