"""The HTML pages, in Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

import regcheck

HOSTILE = "</script><img src=x onerror=\"document.title='hacked'\">"
CASES = """
- {id: positive, section: Money, tags: [billing], when: id > 0, each: 'amount > :least'}
- {id: same, unchanged: {except: [amount, gain]}}
- {id: by-region, by: region, overall: count() > 0 and mean(gain) >= baseline.mean(gain)}
- {id: typo, each: amuont is null}
"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def show(browser, tmp_path):
    context = None

    def open_page(html, width=1200, scripts=True):
        nonlocal context
        (path := tmp_path / "page.html").write_text(html)
        context = browser.new_context(viewport={"width": width, "height": 800}, java_script_enabled=scripts)
        page = context.new_page()
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()


def records(is_new):
    for number in range(1, 301 if is_new else 302):
        region = ["apac", "eu", "latam"][number % 3]
        words = "NOT eligible" if is_new and number == 5 else "eligible"
        yield {
            "id": number,
            "region": region,
            "amount": -1 if is_new and region == "latam" else 1,
            "gain": {"apac": -3, "eu": 1, "latam": 2}[region] if is_new else 2,
            "answer": f"{'filler text ' * 30}first line\nyou are {words} today {'more text ' * 30}",
            "note": HOSTILE if is_new and number == 6 else "a  b" if is_new and number == 7 else "a b",
        }


@pytest.fixture
def report(suite):
    passing = "".join(f"- {{id: fine-{number}, each: id > -{number}}}\n" for number in range(300))
    path = suite(CASES + passing, "input: {key: id}\nparams: {least: 0}")
    return regcheck.check(path, list(records(True)), list(records(False)), slices="auto").render("html")


def visible_cases(page):
    return page.locator(".case:visible .id").all_inner_texts()


def test_everything_is_shown_without_scripts(show, report):
    page = show(report, scripts=False)
    text = page.inner_text("main")
    assert "amount > :least, when id > 0 (with least = 0)" in text
    assert "100 of 100 have region = latam" in text and "id=301" in text
    assert "first line\nyou are NOT eligible" in text and "a·" in text
    assert "amuont" in page.locator("main > .note").first.inner_text()
    assert page.locator("nav .tiles a").count() == 304


def test_data_stays_text(show, report):
    page = show(report)
    page.fill("[name=text]", "<img src")
    assert visible_cases(page) == ["same"] and page.locator("img").count() == 0 and "hacked" not in page.title()


def test_each_metric_has_bars_that_keep_their_sign(show, report):
    figures = show(report).locator("#case-by-region figure")
    assert figures.locator("figcaption").all_inner_texts() == ["count()", "mean(gain)"]
    negative, positive = (figures.nth(1).locator("i").nth(bar).bounding_box() for bar in (0, 1))
    assert negative["x"] + negative["width"] == pytest.approx(positive["x"], abs=1)


def test_a_search_marks_its_matches_and_says_what_it_cannot_see(show, report):
    page = show(report)
    for label in ("BILLING", "money"):
        page.fill("[name=text]", label)
        assert visible_cases(page) == ["positive"]
        assert page.locator("mark").all_inner_texts() == [label.lower() if label.isupper() else "Money"]
    page.fill("[name=text]", "id=299")
    assert "more violations are not in this page" in page.inner_text("[name=omitted]")


def test_the_filters_are_in_the_address_and_agree_after_back(show, report):
    page = show(report)
    page.select_option("[name=outcome]", "blocked")
    assert page.url.endswith("?outcome=blocked")
    page.goto("about:blank")
    page.go_back()
    assert page.input_value("[name=outcome]") == "blocked" and visible_cases(page) == ["typo"]
    page.click("nav a[title=fine-250]")
    page.wait_for_selector("#case-fine-250[open]")
    assert page.input_value("[name=outcome]") == ""


def test_cases_collapse(show, report):
    page = show(report)
    page.click("[name=collapse]")
    assert page.locator(".case[open]").count() == 0


def test_a_narrow_screen_shows_whole_labels_and_counts(show, report):
    page = show(report, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for part in page.locator(".bar .label, .bar .count").all():
        box = part.bounding_box()
        assert box["height"] < 45 and box["x"] + box["width"] <= 390


def test_the_empty_result_names_its_run(show, suite):
    empty = regcheck.check(suite("- {id: a, unique: id}"), "gone.csv", run_id="night-7")
    assert "run night-7" in show(empty.render("html")).inner_text("header")


def test_a_history_opens_on_the_newest_run_and_keeps_its_labels(show, suite, tmp_path):
    path = suite("- {id: enough, overall: rows > 10}", "metrics: {rows: count()}")
    (kept := tmp_path / "kept").mkdir()
    for night in range(40):
        regcheck.check(path, [{"id": 1}] * (45 - night), history=kept, run_id=f"night-{night}")
    assert json.loads(regcheck.history(kept, "json"))["cases"][0]["failing_since"] == "night-35"
    page = show(regcheck.history(kept, "html"), width=390, scripts=False)
    for part in (page.locator("thead th").last, page.locator("tbody th").first):
        box = part.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 390
    assert page.locator("svg path").count() == 40


def test_an_audit_links_each_miss_to_its_case(show, suite):
    audit = regcheck.audit(suite("- {id: a, unique: id}"), [{"id": 1, HOSTILE: 2}, {"id": 2, HOSTILE: 3}])
    page = show(audit.render("html"), width=390, scripts=False)
    assert page.locator("td a").count() == page.locator(".example").count() == len(audit.missed)
    assert page.locator("img").count() == 0 and "<img" in page.inner_text("main")
