"""Makes a report, and reads its parts."""

import html
import re
from xml.etree import ElementTree

from tests.made_up import HistoryTest


def section(page, name):
    return re.search(rf"(?s)<section id={name}>.*?</section>", page)[0]


def table_rows(part):
    """The texts of the cells of each row that is no heading."""
    rows = re.findall(r"(?s)<tr[^>]*>(<td.*?)(?=<tr|</table)", part)
    cells = (re.split(r"<td[^>]*>", row)[1:] for row in rows)
    return [[html.unescape(re.sub("<[^>]*>", "", cell)).strip() for cell in row] for row in cells]


def spots(part):
    """What the marks of the plots say on hover."""
    return [html.unescape(text) for text in re.findall(r"<i style='[^']*' title='([^']*)'", part)]


class ReportCase(HistoryTest):
    def report(self, *arguments):
        """The page, and each figure's texts by its title."""
        out = self.folder / "it's `a` report"
        self.assertEqual(self.headroom("report", "--out", out, *arguments).stderr, "")
        page = (out / "index.html").read_text()
        page, script = page.split("<script>")  # ours, and no other
        self.assertNotRegex(page, r"(?i)<script|https?:|\bnan\b")
        self.assertNotRegex(script, "https?:|innerHTML")
        ids = set(re.findall(r" id=([\w-]+)", page))
        self.assertLessEqual(set(re.findall(r"href='?#([\w-]+)", page)), ids)
        images = re.findall(r"<img src='([^']*)'[^>]* alt='([^']*)'", page)
        self.assertEqual({path.name for path in out.iterdir()}, {"index.html", *dict(images)})
        figures = {}
        for name, title in images:
            texts = ElementTree.parse(out / name).iterfind(".//{*}text")
            figures[html.unescape(title)] = ["".join(text.itertext()).strip() for text in texts]
        return page, figures
