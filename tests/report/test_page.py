import pytest


@pytest.fixture
def page(browser):
    """A page that must ask for nothing but its own file, and log no error."""
    page, requests, messages = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    yield page
    assert [url for url in requests if not url.startswith("data:")] == [page.url.partition("#")[0]]
    assert messages == []
    page.close()


def images_drawn(page):
    return page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0 && !!image.alt)")


def test_the_page_shows_what_the_artifact_does(page, full_report):
    page.goto(full_report.page.as_uri())
    headings = [line[3:] for line in full_report.markdown.splitlines() if line.startswith("## ")]
    assert page.locator("h2").all_inner_texts() == headings
    assert len(headings) == 14
    assert images_drawn(page) == [True] * 5
    assert page.locator("tr.chosen").first.locator("td").all_inner_texts()[:2] == ["baseline", "0.9000"]
    page.get_by_role("link", name="Similar items").click()
    assert page.get_by_role("heading", name="Similar items").bounding_box()["y"] < 100


def test_the_page_fits_a_phone(page, full_report):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(full_report.page.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.eval_on_selector_all("td", "cells => cells.every(cell => cell.getBoundingClientRect().right <= 375)")
    assert page.eval_on_selector_all("img", "images => images.every(image => image.width > 0.7 * image.naturalWidth)")


def test_users_text_stays_text(page, awkward_report):
    page.goto(awkward_report.page.as_uri())
    assert page.locator("li").all_inner_texts() == awkward_report.texts
    assert {text + "\\x1b\\n" for text in awkward_report.texts} <= set(page.locator("td").all_inner_texts())
    assert awkward_report.texts[0] in page.get_by_role("alert").inner_text()
    assert page.locator("script, main a").count() == 0
    assert images_drawn(page) == [True] * 2
