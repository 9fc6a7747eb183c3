"""The app's main paths in headless Chromium, which must be on the PATH. AXE_CORE is the path of axe.min.js."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WCAG_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # No name but ours resolves, so neither a page nor the browser reaches anything else.
        arguments = [*QUIET, "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@pytest.fixture
def open_page(browser):
    strays = []

    def open_page(url, **options):
        page = browser.new_context(**options).new_page()
        page.on("pageerror", lambda error: strays.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and strays.append(line.text))
        page.on(
            "request", lambda request: re.match("http://127.0.0.1|file:", request.url) or strays.append(request.url)
        )
        page.goto(url)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert strays == []


def link_of_ui(site):
    return json.loads(site.start("ui", "--by", "buyer", "--format", "json").stdout.readline())["url"]


def change_of(site, feed, kind):
    return site.run("changes", "list", "--feed", feed, "--kind", kind)["changes"][0]["id"]


def go(page, name):
    page.goto(page.url.split("?")[0].rsplit("/", 1)[0] + "/" + name)


def press(page, name):
    page.get_by_role("button", name=name).click()


@pytest.mark.parametrize("has_script", [True, False])
def test_from_an_alerts_link_through_the_sign_in_to_a_decision_and_its_correction(site, open_page, has_script):
    token, waiting = site.token("reviewer"), site.run("changes", "list", "--unreviewed")["changes"][0]["id"]
    page = open_page(f"{site.serve()}/change-{waiting}.html", java_script_enabled=has_script)
    page.get_by_label("Your token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not known here")
    page.get_by_label("Your token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("To review. Nobody has decided")
    assert [(cookie["httpOnly"], cookie["sameSite"]) for cookie in page.context.cookies()] == [(True, "Lax")]

    expect(page.get_by_label("Waive until")).to_be_hidden()
    page.get_by_role("radio", name="Waive").check()
    page.get_by_label("Waive until").fill("2026-02-01")
    page.get_by_label("Note").fill("<b>promised</b> for February")
    press(page, "Record the decision")
    expect(page.locator("main")).to_contain_text("Rejected, waived until 2026-02-01.")
    expect(page.locator("main")).to_contain_text("<b>promised</b> for February")
    page.get_by_role("radio", name="Dismiss").check()
    press(page, "Record the decision")
    expect(page.get_by_role("status")).to_contain_text("It is not counted against the vendor.")
    reviews = site.run("changes", "show", str(waiting))["reviews"]
    assert [(review["decision"], review["by"]) for review in reviews] == [
        ("rejected", "reviewer"),
        ("dismissed", "reviewer"),
    ]
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_inbox_filters_merges_and_decides_in_bulk(site, open_page):
    page = open_page(link_of_ui(site))
    page.get_by_role("link", name="Changes", exact=True).click()
    page.get_by_role("link", name="Decided").click()
    page.get_by_label("Feed").select_option("payments")
    press(page, "Filter")
    page.get_by_label("Choose all").check()
    page.get_by_role("radio", name="Dismiss").check()
    chosen = page.locator("[name=change]:checked").count()
    press(page, "Record the decision")
    expect(page.get_by_role("status")).to_contain_text("You have dismissed change")
    dismissed = [change["feed"] for change in site.run("changes", "list")["changes"] if change["review"] == "dismissed"]
    assert dismissed == ["payments"] * chosen

    page.get_by_label("Feed").select_option("registrations")
    press(page, "Filter")
    for at in [0, 1]:
        page.locator("[name=change]").nth(at).check()
    press(page, "Merge them")
    expect(page.get_by_role("status")).to_contain_text("You have merged change")
    assert sum("merged" in change for change in site.run("changes", "list")["changes"]) == 1


def test_a_change_gives_its_rows_and_its_sql_and_takes_a_title_and_a_notice(site, open_page):
    recode = change_of(site, "registrations", "category_recoded")
    page = open_page(link_of_ui(site), permissions=["clipboard-read", "clipboard-write"])
    go(page, f"change-{recode}.html")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the rows").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text().splitlines()))
    assert len(rows) == site.run("changes", "show", str(recode))["impact"]["rows"] and "CX" in rows[0].values()

    page.get_by_text("Retitle").click()
    page.get_by_label("Title").fill("Free passes got a new code")
    press(page, "Save the title")
    expect(page.get_by_role("heading", level=1)).to_have_text("Free passes got a new code")
    page.get_by_text("The vendor gave notice").click()
    page.get_by_label("Received on").fill("2024-10-01")
    press(page, "Record the notice")
    expect(page.locator(".facts")).to_contain_text("tallydeclared")

    page.get_by_role("link", name="SQL and repair").click()
    expect(page.locator("main")).to_contain_text("sql/free_passes.sql")
    page.get_by_label("Dialect").select_option("DuckDB")
    press(page, "Write the SQL")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    sql = site.run("changes", "sql", str(recode), "--table", "raw.registrations", "--dialect", "duckdb")["sql"]
    assert page.evaluate("navigator.clipboard.readText()") == sql


def test_an_event_is_recorded_and_a_baseline_approved_from_a_feeds_page(site, open_page):
    page = open_page(link_of_ui(site))
    page.get_by_role("heading", name="payments").click()
    page.get_by_role("link", name="Record a notice or an event").click()
    page.get_by_text("Record an event of our own").click()
    form = page.locator("form[action=event]")
    form.get_by_label("What it is").fill("Winter sale")
    form.get_by_label("From", exact=True).fill("2025-12-24")
    form.get_by_label("To", exact=True).fill("2025-12-20")
    press(page, "Record the event")
    expect(page.get_by_role("alert")).to_contain_text("before it starts")
    form.get_by_label("To", exact=True).fill("2025-12-27")
    press(page, "Record the event")
    expect(page.get_by_role("status")).to_contain_text("Event 1 is on record")

    go(page, "feed-payments.html")
    page.get_by_role("link", name="Approve a new baseline").click()
    page.get_by_label("From").fill("2025-11-01")
    press(page, "Show what it would watch")
    expect(page.get_by_role("heading", name="What cannot be")).to_be_visible()
    expect(page.get_by_role("rowheader", name="amount")).to_be_visible()
    press(page, re.compile(r"Approve \d+ loads, up to 2025-12-31"))
    expect(page.locator("main")).to_contain_text("the baseline ends on 2025-12-31")


def test_a_scorecard_is_chosen_printed_and_followed_to_its_evidence(site, open_page):
    page = open_page(link_of_ui(site))
    page.get_by_role("link", name="Scorecards").click()
    first = page.title()
    page.get_by_label("Vendor").select_option(label="Example Pay Co")
    page.get_by_label("Period").select_option("1")
    page.get_by_label("Ending with").select_option("2025Q3")
    press(page, "Show")
    assert page.title().startswith("Example Pay Co scorecard for 2025Q3") and first.startswith("Example Badge Co")
    assert "Example Pay Co scorecard".encode("utf-16-be").hex().upper().encode() in page.pdf()
    page.emulate_media(media="print")
    expect(page.get_by_label("Vendor")).to_be_hidden()
    page.locator(".changes a").first.click()
    expect(page.get_by_text("First bad load")).to_be_visible()


def test_a_chart_is_read_by_pointer_by_keyboard_and_as_a_table_with_no_script(demo, open_page):
    page = open_page((demo / "report/feed-registrations.html").as_uri(), java_script_enabled=False)
    chart = page.locator("figure").filter(has_text="CX (new)")
    shown = chart.locator(".readouts span:visible")
    expect(shown).to_have_count(0)
    chart.locator(".readouts").hover(position={"x": 20, "y": 60})
    expect(shown).to_have_text(re.compile(r"2025-01-\d\d · COMP [\d.]+% · CX 0% · "))
    page.mouse.move(0, 0)
    chart.locator("summary").focus()
    for key in ["Shift+Tab", "ArrowLeft", "ArrowLeft"]:
        page.keyboard.press(key)
    expect(shown).to_have_text(re.compile(r"2025-12-29 · COMP 0% · CX [\d.]+% · "))
    share = shown.inner_text().split(" · ")[2].removeprefix("CX ")
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    expect(chart.get_by_role("row", name="2025-12-29").get_by_role("cell").nth(1)).to_have_text(share)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_every_page_meets_wcag_aa_and_fits_the_screen(site, open_page, scheme, width):
    waiting = site.run("changes", "list", "--unreviewed")["changes"][0]["id"]
    site.run(
        "changes",
        "reject",
        str(change_of(site, "payments", "scale_changed")),
        "--by",
        "ops",
        "--waive-until",
        "2026-02-01",
    )
    recode, link = change_of(site, "registrations", "category_recoded"), link_of_ui(site)
    page = open_page(link, color_scheme=scheme, viewport={"width": width, "height": 800})
    names = f"""index.html changes.html?show=all feed-payouts.html change-{waiting}.html change-{recode}.html
        repair-{recode}.html baseline-payments.html?from=2025-12-01 records.html?feed=payments scorecard.html
        sign-in no.html"""
    for name in names.split():
        go(page, name)
        page.evaluate("document.querySelectorAll('details:not(.figures)').forEach(details => details.open = true)")
        page.evaluate(Path(os.environ["AXE_CORE"]).read_text())
        found = page.evaluate("tags => axe.run({runOnly: tags, resultTypes: ['violations']})", WCAG_AA)["violations"]
        assert [(rule["id"], rule["nodes"][0]["html"], rule["nodes"][0]["failureSummary"]) for rule in found] == [], (
            name
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
