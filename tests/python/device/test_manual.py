"""The example of docs/python.md that needs no framework."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/python.md"


def test_the_example_runs():
    example = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[-1]
    names = {}
    exec(example, names)
    assert [launch.name for launch in names["sim"].launches] == ["count"]
