"""The dashboard and the index of a batch, in headless Chromium."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from sample_documents import require
from strategies import monthly, noise

import statistician
from statistician.facts.digest import Digest
from statistician.report.batch_index import Row, index_files

HOSTILE = "</script><b>x $$y$$"
OFFLINE = ["disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"]


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", *(f"--{flag}" for flag in OFFLINE)]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser):
    """Opens a file. Afterwards, checks that it logged no error and asked nothing of the network."""
    complaints, pages = [], []

    def opened(path, **options):
        pages.append(page := browser.new_page(**options))
        page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda ask: ask.url.startswith(("file:", "data:")) or complaints.append(ask.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for page in pages:
        page.close()
    assert not complaints


@pytest.fixture(scope="module")
def dashboard(airline, tmp_path_factory):
    return airline.save(tmp_path_factory.mktemp("dashboard"), "html") / "report.html"


def drawn(page, number=0):
    panel = page.locator(".panel").nth(number)
    panel.scroll_into_view_if_needed()
    expect(panel).to_have_attribute("data-drawn", "", timeout=30_000)
    return panel


def picture(panel):
    return panel.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def changes(page, panel, action):
    before = picture(panel)
    action()
    page.wait_for_timeout(400)
    return picture(panel) != before


def test_every_chart_draws(visit, dashboard):
    assert dashboard.stat().st_size < 2_500_000
    page = visit(dashboard)
    drawn(page)
    assert page.locator(".panel").count() == page.locator(".charts svg").count() > 12
    pictures = [picture(drawn(page, number)) for number in range(page.locator(".panel").count())]
    assert min(map(len, pictures)) > 4000


def test_switches_and_findings_change_the_chart(visit, dashboard, airline):
    page = visit(dashboard)
    panel = drawn(page)
    assert not changes(page, panel, lambda: None)
    assert changes(page, panel, page.get_by_label("Yearly cycle", exact=True).uncheck)
    rest = sum(c.fitted for c in airline.components[:-1] if c.title != "Yearly cycle")
    np.testing.assert_allclose(page.evaluate("[...dashboard.panels[0].chart.layers[0].y]"), np.exp(rest), rtol=1e-5)
    finding = page.get_by_role("button", name="rising trend")
    assert changes(page, panel, lambda: finding.press("Enter"))
    expect(finding).to_have_attribute("aria-pressed", "true")


def test_zoom_pan_and_hover_are_linked_and_work_by_keyboard(visit, dashboard):
    page = visit(dashboard)
    component, main = drawn(page, 2), drawn(page)

    def spans():
        return page.evaluate(
            "[0, 2].map(i => [dashboard.panels[i].plot.x_range.start, dashboard.panels[i].plot.x_range.end])"
        )

    whole = spans()[0]
    main.locator(".plot").focus()
    for key in ("Home", "ArrowRight", "+"):
        page.keyboard.press(key)
    expect(main.locator(".readout")).to_contain_text("February 1949")
    expect(component.locator(".readout")).to_contain_text("118")
    assert np.ptp(spans(), axis=1) == pytest.approx(np.ptp(whole) / 2)

    box, zoomed = main.locator(".plot").bounding_box(), spans()[0]
    page.mouse.move(box["x"] + 500, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 100, steps=8)
    page.mouse.up()
    page.mouse.move(box["x"] + 210, box["y"] + 100)
    expect(main.locator(".readout")).to_contain_text("195")
    assert spans()[0] == spans()[1] > zoomed
    page.mouse.wheel(0, -200)
    page.wait_for_timeout(300)
    assert np.ptp(spans()[1]) < 0.95 * np.ptp(zoomed)


def test_download_phone_paper_and_no_scripts(visit, dashboard):
    page = visit(dashboard, viewport={"width": 360, "height": 700})
    drawn(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    with page.expect_download() as download:
        page.get_by_text("Download forecast.csv").click()
    assert download.value.path().read_bytes() == dashboard.with_name("forecast.csv").read_bytes()
    page.emulate_media(media="print")
    for plain in (page, visit(dashboard, java_script_enabled=False)):
        expect(plain.locator(".charts svg").first).to_be_visible()
        expect(plain.get_by_text("There is a rising trend").first).to_be_visible()
        expect(plain.locator(".panel").first).to_be_hidden()


def test_a_batch_from_its_index_to_a_page_with_shared_scripts(visit, tmp_path):
    t = np.arange(60)
    columns = {"calm": noise(1, 60), HOSTILE: t + noise(2, 60), "shifted": 9 * (t > 52) + noise(3, 60), "flat": 0 * t}
    frames = [monthly(values, "y").to_frame().assign(unique_id=name) for name, values in columns.items()]
    pd.concat(frames).rename_axis("ds").to_csv(tmp_path / "long.csv")
    words = [sys.executable, "-m", "statistician", "batch", "long.csv", "-o", "out", "--format", "html"]
    assert subprocess.run([*words, "--effort", "quick"], cwd=tmp_path, capture_output=True).returncode == 1
    assert (tmp_path / "out/calm/report.html").stat().st_size < 500_000

    page = visit(tmp_path / "out/index.html")
    names = page.locator("td.name:visible")
    expect(names).to_have_text(["flat", "shifted", "calm", HOSTILE])
    assert (page.locator("polyline").count(), page.locator("b").count()) == (3, 0)
    rising = [point.split(",") for point in page.locator("polyline").last.get_attribute("points").split()]
    assert np.allclose(np.array(rising, int)[[0, -1]], [[0, 24], [100, 0]], atol=2)
    page.get_by_role("button", name="Name").press("Enter")
    expect(names).to_have_text([HOSTILE, "calm", "flat", "shifted"])
    page.get_by_role("button", name="Name").click()
    expect(names.first).to_have_text("shifted")
    page.get_by_label("Search").fill("ROSE between")
    expect(names).to_have_text([HOSTILE])
    names.get_by_role("link").click()
    expect(drawn(page)).to_contain_text(HOSTILE)
    assert (page.locator("h1").inner_text(), page.locator("b").count()) == (HOSTILE, 0)


def test_an_index_of_5000_shows_a_page_and_searches_all(visit, tmp_path):
    line = bytes(part for x in range(100) for part in (x, x % 24))
    rows = [
        Row(f"s{i}", f"s{i}", f"s{i}", "", Digest("None.", "", "", None, "Won", i / 5000, line)) for i in range(5000)
    ]
    (tmp_path / "index.html").write_bytes(index_files("Many", rows, ["html"])["index.html"])
    page = visit(tmp_path / "index.html", viewport={"width": 360, "height": 700})
    expect(page.get_by_role("status")).to_have_text("Showing 200 of 5,000")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#search").fill("s4321")
    expect(page.locator("tr.shown .name")).to_have_text(["s4321"])


def test_a_heat_map_names_the_cell_under_the_cursor(visit, examples, tmp_path):
    result = statistician.analyze_matrix(examples.parent / "docs" / "shoppers.csv", depth=1)
    page = visit(result.save(tmp_path, "html") / "report.html")
    for panel in page.locator(".panel").all():
        panel.scroll_into_view_if_needed()
        expect(panel).to_have_attribute("data-drawn", "")
    page.locator(".plot").first.focus()
    for key in ("Home", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    row, column = (result.matrix.names(axis)[side.order[1]] for axis, side in enumerate(result.facts.sides))
    assert page.locator(".readout").first.inner_text().split("\n")[:2] == [row, column]
