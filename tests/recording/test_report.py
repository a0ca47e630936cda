import json
import shutil

from tests.recording.conftest import HOSTILE
from tests.rigs import FIXTURE, affect, json_lines


def test_the_report_draws_zooms_and_plays_with_no_network(session, tmp_path, open_page):
    assert affect("report", session.path, "-o", tmp_path / "report.html").returncode == 0
    page = open_page((tmp_path / "report.html").as_uri())
    rows = page.locator("#transcript .row")
    assert rows.count() == len(session.utterances)
    assert HOSTILE in rows.first.text_content()
    assert page.locator("img").count() == 0
    assert page.locator(".share").count() == len({each.emotion for each in session.utterances})
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    rows.nth(1).click()
    page.wait_for_function(
        f"() => document.querySelector('audio').currentTime > {session.utterances[1].start + 0.1}"
    )
    whole = page.locator("#range").text_content()
    page.click("#zoom-in")
    page.wait_for_function(
        "whole => document.querySelector('#range').textContent !== whole", arg=whole
    )


def test_a_ten_hour_report_builds_only_the_rows_in_view_and_links_its_audio(tmp_path, open_page):
    folder = shutil.copytree(FIXTURE, tmp_path / "long #1")
    model = next(
        e
        for e in json_lines((folder / "events.jsonl").read_text(encoding="utf-8"))
        if "emotions" in e
    )
    lines = (
        json.dumps(model | {"id": n, "start": 4 * n, "end": 4 * n + 3}) + "\n" for n in range(9000)
    )
    (folder / "events.jsonl").write_text("".join(lines))
    assert affect("report", folder, "-o", tmp_path / "report.html").returncode == 0
    page = open_page((tmp_path / "report.html").as_uri())
    assert "9000 utterances" in page.locator("#summary").text_content()
    assert page.locator("#transcript .row").count() == 200
    page.locator("#transcript .row").first.click()
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0.1")
