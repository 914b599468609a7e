"""The report as a reader uses it, at a desk and on a phone."""

import re
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.made_up import HOSTILE, HistoryTest, noisy, simulated, speed_sweep

DESKTOP, PHONE = 1280, 375
expect.set_options(timeout=60_000)


def results(seed, regressed):
    rows = [
        simulated(head_dim, 1, cc, kernel=kernel, instructions=head_dim * cost)
        for cc in ("8.0", "9.0")
        for head_dim in (64, 128)
        for kernel, cost in (("mma", 15), ("peer", 10))
    ]
    rows += [simulated(256, name=HOSTILE, kernel="<b>odd</b>", spill_bytes=8 * regressed)]
    return [*rows, *speed_sweep(HOSTILE, 300), *noisy(seed, slow={3: 1 + regressed})]


class BrowserTest(HistoryTest):
    @classmethod
    def setUpClass(cls):
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.store(*(results(seed, False) for seed in range(3)), label="old")
        self.store(results(3, True), label="new")
        self.headroom("report", "--out", "out", "--base", "old", "--head", "new")

    def open(self, width=DESKTOP, **options):
        page = self.browser.new_page(viewport={"width": width, "height": 800}, **options)
        trouble = []
        for event in ("pageerror", "dialog", "requestfailed"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda asked: asked.url.startswith("file:") or trouble.append(asked))
        self.addCleanup(self.assertEqual, trouble, [])
        self.addCleanup(page.close)
        page.goto((self.folder / "out/index.html").as_uri())
        return page

    def test_the_links_work_and_the_page_fits_with_or_without_the_script(self):
        for width, scripted in (DESKTOP, False), (PHONE, True):
            page = self.open(width, java_script_enabled=scripted)
            expect(page.locator(".matrix")).to_be_in_viewport()
            expect(page.locator("aside:visible")).to_have_count(0)
            page.locator(".matrix a.good").last.click()
            panel = page.locator("aside:visible")
            panel.get_by_text("Close").click()
            page.locator("a[href='#cell-0-2']").click()
            expect(panel.locator("h3")).to_have_text("prefill on sim:9.0")
            panel.locator(".canvas a").last.click()
            expect(panel.locator("tr:target")).to_contain_text("d128")
            self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), width)
            page.locator(".cause", has_text="slower").get_by_text("History").click()
            expect(page.locator(".history:target")).to_contain_text("case 3")
            expect(page.locator(".history:target")).to_be_in_viewport()

    def test_sorting_filtering_and_searching(self):
        page = self.open()
        table = page.locator("#counters .sheet").last
        instructions = table.locator("tr:visible td:nth-child(5)")
        page.locator("#counters").get_by_label("Device").last.select_option("sim:9.0")
        table.get_by_text("Instructions").click()
        expect(instructions).to_have_text(["1,920", "1,280", "960", "640"])
        table.get_by_text("Instructions").click()
        expect(instructions).to_have_text(["640", "960", "1,280", "1,920"])
        page.locator("#speed").get_by_text("Median").click()
        medians = page.locator("#speed td[data-value]").evaluate_all(
            "cells => cells.map(cell => +cell.dataset.value)"
        )
        self.assertEqual(medians, sorted(medians, reverse=True))

        page.get_by_label("Search").fill("PEER d128")
        expect(instructions).to_have_text(["1,280"])
        expect(page.locator("aside:visible")).to_have_count(2)
        expect(page.locator("#speed")).to_be_hidden()
        page.get_by_label("Search").fill("no such thing")
        expect(page.locator("#nothing")).to_be_visible()
        page.get_by_label("Search").fill("")
        expect(page.locator("#speed")).to_be_visible()

    def test_a_mark_shows_its_value_where_gnuplot_drew_it(self):
        for width in (DESKTOP, PHONE):
            page = self.open(width)
            image = page.locator(".history", has_text="case 3").locator("img")
            drawing = (self.folder / "out" / image.get_attribute("src")).read_text()
            x, y = re.findall(r"<use [^>]*translate\(([\d.]+),([\d.]+)\)", drawing)[-2]  # then key
            image.scroll_into_view_if_needed()
            box = image.bounding_box()
            scale = box["width"] / int(image.get_attribute("width"))
            page.mouse.move(box["x"] + scale * float(x), box["y"] + scale * float(y))
            expect(page.locator("#tip")).to_contain_text(re.compile(r"^[78]\d\d[.\d]* us\s+new"))
            expect(page.locator("#tip")).to_be_in_viewport(ratio=1)

    def test_users_text_stays_text(self):
        page = self.open()
        expect(page.locator("script")).to_have_count(1)
        expect(page.locator("#counters option", has_text="<b>odd</b>")).to_have_count(1)
        page.locator("#speed figure", has_text="Roofline").locator(".spots i").last.hover()
        expect(page.locator("#tip")).to_contain_text(HOSTILE[:40])
