"""Whatever points into the manual, or from it, finds its target."""

import re
import subprocess
import unittest

from tests.manual.pages import ROOT, anchors, links, tracked


class LinksTest(unittest.TestCase):
    def test_every_link_and_anchor_resolves(self):
        found = [(page, *link) for page in tracked("*.md") for link in links(page)]
        self.assertGreater(len(found), 100)
        for page, target, anchor in found:
            with self.subTest(f"{page} links to {target}#{anchor}"):
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_index_lists_every_page(self):
        index = ROOT / "docs/README.md"
        listed = {index, *(target for target, _ in links(index))}
        self.assertEqual(set(tracked("docs/*.md")) - listed, set())

    def test_the_pages_that_the_code_cites_exist(self):
        search = ["git", "grep", "-Ioh", r"docs/[a-z/-]*\.md", "--", ":!tests/released"]
        for name in set(subprocess.check_output(search, cwd=ROOT, text=True).split()):
            self.assertTrue((ROOT / name).is_file(), name)

    def test_the_architecture_names_every_folder(self):
        """Those of kernels/, and two levels of harness/. The simulator's page lists its own."""
        text = (ROOT / "docs/architecture.md").read_text()
        named = set(re.findall(r"(\w+)/", text))
        simulator = set(re.findall(r"`(\w+)/", (ROOT / "docs/simulator.md").read_text()))
        for path in tracked("kernels", "harness"):
            top, *folders = path.parent.relative_to(ROOT).parts
            known = named | simulator if folders[:1] == ["sim"] else named
            self.assertLessEqual(set(folders[: 2 if top == "harness" else 1]), known, path)
