"""Fails if pytest's JUnit files show that something went untested.

The new environment has every library, so nothing may be skipped there. The old one may skip a
test, but must pass some of every folder.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree


def gaps(new, old, areas):
    cases = {path: list(ElementTree.parse(path).iter("testcase")) for path in (new, old)}
    for case in cases[new]:
        if case.find("skipped") is not None:
            yield f"{new}: skipped {case.get('classname')} {case.get('name')}"
    for path, ran in cases.items():
        passed = [case.get("classname") for case in ran if case.find("skipped") is None]
        for area in areas:
            if not any(name.startswith(f"tests.python.{area}.") for name in passed):
                yield f"{path}: no test of {area} ran"


if __name__ == "__main__":
    here = Path(__file__).parent
    areas = {path.relative_to(here).parts[0] for path in here.glob("*/**/*test*.py")}
    sys.exit("\n".join(gaps(*sys.argv[1:], sorted(areas))) or None)
