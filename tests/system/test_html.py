"""The HTML report, used in Chromium as a reader would."""

import functools
import json
import re
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from browser import chromium, firefox
from harness import record, report, run, shared_folder, table, wait_until
from tapes import ODD_NAME_SHOWN, known_tape, large_tape, sample_tape, tape_writer

ALL_VIEWS = ["Findings", "Flame graph", "Latency", "Requests", "Traces", "Resources", "Code", "Pages", "Tables"]


@pytest.fixture(scope="module")
def running_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    running_browser.emulate()
    yield running_browser
    assert running_browser.complaints() == []


def page_of(tape, *options):
    report("--format", "html", "-o", "report.html", *options, tapes=[tape])
    return Path("report.html")


@functools.cache
def tiers_tape():
    """See workloads/tiers_tape.c for its figures."""
    path = shared_folder() / "tiers.rta"
    run(tape_writer("tiers_tape"), path)
    return path


def data_of(page):
    return re.search(r'id="data">(.*?)</script>', page.read_text(encoding="utf-8"), re.S)[1]


def visit_views(browser):
    """Yields once each view is on show."""
    for number in range(1, len(browser.texts("nav a")) + 1):
        browser.press(str(number))
        yield


def frame_widths(browser):
    """Each named frame's share of the flame graph's width, in percent."""
    return dict(browser.script("const whole = document.querySelector('.flame').getBoundingClientRect().width;"
                               "return [...document.querySelectorAll('.frame')].map(frame => [frame.textContent,"
                               " Math.round(100 * frame.getBoundingClientRect().width / whole)])"))


def choose_action(browser, action):
    Select(browser.find("#action")).select_by_visible_text(action)
    browser.wait_for_view()


def test_it_opens_on_the_findings_with_losses_and_cuts(browser):
    browser.open(page_of(known_tape()))
    assert browser.text("nav [aria-current]") == "Findings"
    assert re.search(r"fdatasync.* commit \(shop.c:40\)", browser.find(".finding", "POST /book").text)
    assert "17" in browser.find(".tile.alarming", "Records lost").text
    assert "the ring was full" in browser.text("[data-table='run.losses']")
    assert "5.0% of stacks cut" in browser.text(".tiles")
    assert "~60.00%" in browser.find(".card", "Hottest functions").text


def test_names_stay_text_in_every_view(browser):
    page = page_of(known_tape())
    assert "<" not in data_of(page)
    browser.open(page)
    assert ODD_NAME_SHOWN in browser.driver.title
    for _ in visit_views(browser):
        assert not browser.texts("#injected")
    browser.click("nav a", "Flame graph")
    choose_action(browser, ODD_NAME_SHOWN)
    assert frame_widths(browser)["orphan"] == 33
    assert browser.texts(".frame").count(ODD_NAME_SHOWN) == 3  # the action, the program and the function


def test_flame_graph_zooms_searches_and_filters(browser):
    browser.open(page_of(known_tape()), view="flame")
    assert {"main": 95, "search": 60, "compare": 20, "book": 25, "[cut]": 5}.items() <= frame_widths(browser).items()

    browser.click(".frame", "search")
    assert frame_widths(browser)["compare"] == 33 and "book" not in frame_widths(browser)
    assert "~600 ms, 60.0% of all · 600 samples" in browser.text(".readout")
    browser.click("button", "Zoom out")

    browser.find("input").send_keys("/^(Search|compare|book)$/")
    assert sorted(browser.texts(".match")) == ["book", "compare", "search"]
    assert browser.text("#found") == "85.0% matches"

    choose_action(browser, "POST /book")
    assert frame_widths(browser)["book"] == 100 and "search" not in frame_widths(browser)
    assert browser.text("#found") == "100.0% matches"
    browser.driver.back()
    wait_until(lambda: "search" in frame_widths(browser), "the back button to undo the filter")


def test_flame_graphs_of_blocked_idle_and_slow_time(browser):
    browser.open(page_of(known_tape()), view="flame")
    for layer, frame, figures in [("Blocked", "fdatasync", "300 ms, 100.0% of all · 10 waits"),
                                  ("Between entries", "epoll_wait", "~4 ms, 100.0% of all · ~4 waits"),
                                  ("Slow against typical", "commit", "~30 ms in a slow entry · ~0 in a median one")]:
        browser.click("button", layer)
        browser.click(".frame", frame)
        assert f"· {figures}" in browser.text(".readout")


def test_the_keyboard_alone_reaches_and_zooms_the_flame_graph(browser):
    browser.open(page_of(known_tape()))
    browser.press("2")
    browser.press("/", "book", Keys.TAB, *[Keys.DOWN] * 5, Keys.RIGHT)
    assert browser.texts(".match") == browser.texts(".current") == ["book"]
    browser.press(Keys.ENTER)
    assert frame_widths(browser)["book"] == 100
    browser.press(Keys.ESCAPE)
    assert frame_widths(browser)["book"] == 25


def test_histogram_and_heat_map_count_the_entries(browser):
    browser.open(page_of(known_tape()), view="latency", action="POST /book")
    browser.find(".histogram").send_keys(Keys.RIGHT)
    assert browser.texts(".readout")[1] == "POST /book: 990 entries (99.0%) · took 100 us to 133 us"
    browser.press(Keys.RIGHT)
    assert browser.texts(".readout")[1] == "POST /book: 10 entries (1.0%) · took 23.7 ms to 31.6 ms"

    browser.find(".heat").send_keys(Keys.RIGHT)
    assert browser.text(".readout").startswith("10 entries · took 100 us to 133 us · began 0 to 0.02 s into the run")
    browser.press(Keys.UP)
    assert browser.text(".readout") == ("1 entry · took 23.7 ms to 31.6 ms · began 0.1 to 0.12 s into the run · "
                                        "22:13:20.100 · opens POST /book")


def test_gantt_chart_places_calls_and_macros_and_zooms(browser):
    def bars():
        return browser.script("return [...document.querySelectorAll('.steps .mark')].map(bar =>"
                              " [bar.style.left, bar.style.width].map(share => Math.round(parseFloat(share))))")

    browser.open(page_of(known_tape()), view="traces")
    assert [text.split()[0] for text in browser.texts(".steps .step .mono")] == [
        "read", "book", "commit", "write", "commit", "close"]
    assert bars() == [[0, 10], [10, 60], [20, 40], [25, 25], [80, 0], [90, 5]]
    browser.click(".steps .step", "commit")
    assert bars()[2] == [0, 100]
    browser.press(Keys.DOWN, Keys.DOWN)
    assert "no return seen" in browser.text(".readout")


def test_kiviat_charts_scale_each_axis_to_its_largest_action(browser):
    browser.open(page_of(known_tape()), view="resources")
    search, book = (browser.script("return arguments[0].querySelector('.shape').getAttribute('points')",
                                   browser.find("figure", action)).split() for action in ("GET /search", "POST /book"))
    cpu, macros = 0, 2
    assert [search[cpu], book[cpu], search[macros], book[macros]] == ["0,-80", "0,-20", "20,0", "80,0"]


def test_code_is_annotated_with_text_only_from_the_source_folder(browser):
    for path, text in {"work/shop/src/shop.c": "".join(f"<i>statement {line}\n" for line in range(1, 71)),
                       "secret/key.h": "outside the folder\n", "work/shop/key.h": "in another folder\n"}.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    for folder, found in [("work/shop/src", "shop.c"), ("work/shop", "src/shop.c")]:
        page = page_of(known_tape(), "--source-dir", folder)
        assert [source["found"] for source in json.loads(data_of(page))["sources"]] == [found]

    browser.open(page)
    browser.click(".ranking a.mono", "search")
    assert browser.texts(".sampled td") == ["66.7%", "400", "line 20", "<i>statement 20",
                                            "33.3%", "200", "line 1", "inlined compare"]
    assert browser.texts(".instruction td")[:4] == ["66.7%", "400", "0x1014", "add eax, 0x1"]
    browser.click(".choices button", "book")
    assert browser.texts(".sampled td") == ["100.0%", "250", "line 30", "<i>statement 30"]


def test_tables_sort_by_value_and_are_searched(browser):
    def samples():
        return browser.texts("tbody td:nth-child(3)")

    browser.open(page_of(known_tape()), view="tables")
    browser.click(".chips button", "ei.functions")
    browser.click("th button", "SAMPLES")
    browser.press(Keys.ENTER)
    assert browser.text("[aria-sort=ascending]") == "SAMPLES"
    assert samples() == ["0", "0", "0", ">=50", ">=100", ">=250", ">=600"]  # the tape lost samples
    browser.find("input").send_keys("orph")
    assert samples() == [">=50"]


def row_count(browser):
    return len(browser.texts("tbody tr:not(.under)"))


@pytest.mark.parametrize("name, words, rows", [
    ("ei.lines", "shop.c:20", 1), ("ei.lines", " shop.c:30  ", 1), ("ei.lines", "shop.c:99", 0),
    ("rc.actions", "1000", 2), ("rc.actions", "1,000", 2), ("rc.actions", "kind request", 2),
    ("rc.actions", "/book 1,000", 1), ("tail.slowest", "22:13:20.100", 1)])
def test_search_finds_what_is_on_the_screen(browser, name, words, rows):
    browser.open(page_of(known_tape()), view="tables", table=name)
    browser.find("input").send_keys(words)
    assert row_count(browser) == rows


def test_search_order_and_zoom_outlast_a_reload_and_come_undone_one_by_one(browser):
    browser.open(page_of(known_tape()), view="tables", table="ei.functions")
    unsorted = browser.texts("tbody tr")
    browser.click("th button", "FUNCTION")
    browser.find("input").send_keys("se")
    searched = browser.texts("tbody tr")
    browser.reload()
    assert browser.texts("tbody tr") == searched and len(searched) < len(unsorted)
    browser.back()
    assert row_count(browser) == len(unsorted) and browser.text("[aria-sort]") == "FUNCTION"
    browser.back()
    assert browser.texts("tbody tr") == unsorted

    browser.click("nav a", "Flame graph")
    browser.click("button", "Blocked")
    browser.click("button", "CPU")
    browser.click(".frame", "search")
    browser.reload()
    assert frame_widths(browser)["compare"] == 33
    browser.back()
    assert frame_widths(browser)["compare"] == 20
    browser.back()
    assert "fdatasync" in frame_widths(browser)


@pytest.mark.parametrize("settings", [
    {"view": "gone"}, {"action": "gone"}, {"view": "tables", "table": "gone"}, {"view": "code", "function": "gone"},
    {"view": "flame", "zoom": "gone"}, {"view": "flame", "layer": "gone"}, {"view": "requests", "request": "gone"},
    {"view": "traces", "zoom": "gone"}, {"view": "tables", "table": "ei.lines", "sort-ei.lines": "gone"}], ids=str)
def test_a_stale_address_says_so(browser, settings):
    browser.open(page_of(known_tape()), **settings)
    assert "“gone”" in browser.text(".warning")
    browser.click(".warning a")
    assert not browser.texts(".warning")


def test_an_action_narrows_the_code_the_functions_and_the_waits(browser):
    def ranking(title):
        return browser.script("return [...arguments[0].querySelectorAll('.ranking > span')].map(e => e.textContent)",
                              browser.find(".card", title))

    browser.open(page_of(known_tape()))
    assert ranking("Total CPU by action") == ["GET /search 80.0%", "500 ms", "POST /book 20.0%", "125 ms"]
    choose_action(browser, "POST /book")
    assert ranking("Hottest functions") == ["book shop", "~100.00%"]
    assert ranking("Where entries block") == ["fdatasync commit shop.c:40", "300 ms"]
    choose_action(browser, "GET /search")
    assert "Where entries block" not in browser.text("main")
    browser.click("nav a", "Code")
    assert browser.texts(".choices button") == ["search~100.00%"]


def test_the_code_views_shares_are_those_of_the_table(browser):
    row = table("ei.functions", tapes=[known_tape()]).one(function="search")
    browser.open(page_of(known_tape()), view="code")
    assert (f"600 samples, ~60.00% of all CPU (95% interval {row['low']:.2f}% to {row['high']:.2f}%), "
            f"and ~{row['total_percent']:.2f}%") in browser.find(".card", "SHARE").text


def test_two_builds_merge_by_function_and_line(browser):
    browser.open(page_of(known_tape(), known_tape("rebuilt")), view="code")
    assert browser.texts(".choices button")[:2] == ["search~60.00%", "book~25.00%"]
    assert browser.texts(".sampled td")[:3] == ["66.7%", "800", "line 20"]
    assert "in build 4567cdef" in browser.texts(".instruction")[1]
    browser.click("nav a", "Flame graph")
    assert browser.texts(".frame").count("search") == 1


def test_a_link_lands_at_the_top_and_the_back_button_where_it_was(browser):
    browser.emulate(height=300)
    browser.open(page_of(known_tape()))
    browser.script("arguments[0].scrollIntoView()", browser.find(".ranking a.mono"))
    place = browser.script("return scrollY")
    browser.click(".ranking a.mono")
    assert place > 0 and browser.script("return scrollY") == 0
    browser.back()
    assert browser.script("return scrollY") == place


def test_every_tables_figures_are_in_view_at_1280_pixels(browser):
    browser.open(page_of(sample_tape()), view="tables")
    for name in browser.texts(".chips .mono"):
        browser.script("document.getElementById(arguments[0]).click()", f"table-{name}")
        browser.wait_for_view()
        hidden = browser.driver.execute_async_script(
            "requestAnimationFrame(() => setTimeout(() => { const box = document.querySelector('.scroller');"
            "arguments[0](box.scrollWidth - box.clientWidth) }))")
        assert hidden == 0, name


def test_a_finding_shows_its_chain_and_its_functions_are_links(browser):
    browser.open(page_of(tiers_tape()))
    chain = browser.text(".chain")
    assert re.search("shop's GET /buy.*database's UPDATE.*lock_row.*CALL restock.*call_supplier", chain)
    browser.click(".chain a", "call_supplier")
    assert browser.text("[id^=layer-][aria-pressed=true]") == "Blocked" and browser.texts(".match") == ["call_supplier"]
    assert Select(browser.find("#action")).first_selected_option.text == "CALL restock"


def test_a_finding_a_slowest_row_and_a_cell_each_open_a_waterfall(browser):
    def steps():
        return browser.script("return [...document.querySelectorAll('.steps .step')].map(step => [step.textContent,"
                              " Math.round(parseFloat(step.querySelector('.mark').style.width))])")

    browser.open(page_of(tiers_tape()))
    browser.click(".next a", "Open the slowest")
    assert browser.texts("h2")[1] == "GET /buy took 40.3 ms" and "22:13:22.500" in browser.text("main")
    assert [width for text, width in steps() if "call_supplier" in text] == [99]
    browser.click(".step a", "open")
    assert browser.texts("h2")[1] == "GET /buy took 40.2 ms"
    browser.click("a", "request 511")
    assert browser.texts("h2")[1] == "GET /buy took 40.3 ms"

    browser.open("report.html", view="latency", action="UPDATE")
    browser.click("[data-table='tail.slowest'] td a")
    assert browser.texts("h2")[1] == "UPDATE took 40.1 ms" and any("lock_row" in text for text, _ in steps())
    browser.back()
    browser.find(".heat").send_keys(Keys.RIGHT, Keys.UP, Keys.ENTER)
    browser.wait_for_view()
    assert browser.texts("h2")[1] == "UPDATE took 40.1 ms"
    browser.back()
    browser.click(".heat .mark")
    assert browser.texts("h2")[1] == "UPDATE took 100 us" and "Only its summary was kept" in browser.text("main")


def test_the_map_shows_which_programs_call_which(browser):
    browser.open(page_of(tiers_tape()))
    assert browser.texts(".edge title") == ["proxy calls shop: 1,000 calls, 600 us each, 600 ms in all",
                                            "shop calls database: 1,000 calls, 500 us each, 500 ms in all",
                                            "shop calls 192.0.2.7:443: 100 calls, 300 us each, 30 ms in all"]
    lefts = [browser.find(".node", name).rect["x"] for name in ("proxy", "shop", "database")]
    assert lefts[0] < lefts[1] < lefts[2] and "not profiled" in browser.text(".outside")


def test_the_main_path_in_firefox():
    with firefox() as browser:
        browser.open(page_of(known_tape()))
        assert "fdatasync" in browser.texts(".chain")[0]
        browser.click("nav a", "Latency")
        browser.click("[data-table='tail.slowest'] td a")
        assert browser.texts("h2")[1] == "POST /book took 30.1 ms"
        browser.click("nav a", "Flame graph")
        browser.click(".frame", "search")
        browser.type_in("input", "compare")
        assert frame_widths(browser)["compare"] == 33 and browser.texts(".match") == ["compare"]
        browser.back()
        browser.back()
        assert frame_widths(browser)["compare"] == 20 and not browser.texts(".match")


def test_theme_follows_the_system_and_the_button(browser):
    def is_dark():
        return int(re.search(r"\d+", browser.find("body").value_of_css_property("background-color"))[0]) < 128

    browser.emulate(theme="dark")
    browser.open(page_of(known_tape()))
    assert is_dark()
    browser.click("#theme")
    assert not is_dark()


def test_a_real_servers_page_has_every_view_and_fits_a_phone(browser):
    browser.emulate(width=380)
    browser.open(page_of(sample_tape()))
    assert browser.texts("nav a") == ALL_VIEWS
    assert "loyalty_tiers" in browser.find(".card", "never touched").text
    for _ in visit_views(browser):
        assert browser.script("return document.documentElement.scrollWidth") <= 380
        assert not re.search(r"\b(undefined|NaN|null)\b", browser.text("main"))

    browser.click("nav a", "Pages")
    pages = table("pr.processes", tapes=[sample_tape()]).one()
    assert len(browser.texts(".page-map .mark")) == pages["pages"]
    assert len(browser.texts(".page-map [style*='--accessed']")) == pages["pages_accessed"]


def test_a_tape_that_lacks_an_analysis_lacks_its_views(browser):
    record("ma", "--", "true")
    browser.open(page_of("test.rta"))
    assert browser.texts("nav a") == ["Findings", "Tables"]
    browser.open(page_of(known_tape(), "--action", "no such action"), view="flame")
    assert "matched" in browser.text(".warning")


def test_a_cut_tape_says_so_first(browser):
    Path("cut.rta").write_bytes(known_tape().read_bytes()[:-300])
    for options in [], ["--table", "ei.modules"]:
        report("--format", "html", "-o", "report.html", *options, tapes=["cut.rta"], status=3)
        browser.open("report.html")
        for _ in visit_views(browser):
            assert "cut.rta" in browser.text("main > .warning:first-child")


def test_a_named_table_is_on_the_page_even_with_a_row_a_record(browser):
    browser.open(page_of(known_tape(), "--table", "rc.entries"), view="tables")
    assert browser.texts(".chips button") == ["rc.entries2,000"]


def test_a_comparison_comes_first_and_charts_show_the_new_run(browser):
    browser.open(page_of(known_tape("second"), "--baseline", known_tape()))
    sentence = table("compare.summary", "--baseline", known_tape(), tapes=[known_tape("second")])[0]["sentence"]
    assert sentence in browser.find(".card", "What changed since the baseline").text
    browser.click("nav a", "Flame graph")
    browser.click(".frame", "all")
    assert "1,000 samples" in browser.text(".readout")


def test_a_large_tape_is_cut_visibly_and_its_totals_hold(browser):
    page = page_of(large_tape(12000))
    data = json.loads(data_of(page))
    assert ["[smaller calls]", "remark", None, False] in data["flames"]["names"]
    assert sum(count for group in data["latency"]["groups"] for _, _, count in group["cells"]) == 3000

    browser.open(page, view="flame")
    browser.find(".flame").send_keys(Keys.DOWN)
    assert "~12 s, 100.0% of all · 12,000 samples" in browser.text(".readout")
    assert re.search(r"holds 5,000 of the [\d,]+ rows of ei.functions", browser.text(".warning"))
    browser.press(Keys.ESCAPE)
    browser.script("document.querySelector('.frame.narrow').click()")
    assert "narrow call" in browser.text(".current")
