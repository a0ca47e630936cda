import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from streamer import load_session
from streamer.recording.report import render
from streamer.training.manifest import read_manifest
from tests.rigs import FIXTURE, HOSTILE, affect, changed_session, json_lines

LOGGED = json_lines((FIXTURE / "events.jsonl").read_text(encoding="utf-8"))
SPOKEN = next(event for event in LOGGED if "emotions" in event)
LONG_LABEL = "the interviewer leaves the room and comes back with two cups of coffee"


@pytest.fixture
def report(tmp_path, open_page):
    """Opens the report of the fixture's audio with these events."""

    def opened(events=LOGGED, **start):
        folder = changed_session(tmp_path / "session #1", events, **start)
        (tmp_path / "a.html").write_text(render(load_session(folder), tmp_path), encoding="utf-8")
        return open_page((tmp_path / "a.html").as_uri())

    return opened


def talk(count):
    return [
        SPOKEN
        | {"id": n, "start": 4 * n, "end": 4 * n + 3, "speaker": ("Ann", "Bo")[n % 2]}
        | {"text": f"Café number{n}x", "emotion": "anger" if n % 3 else "sadness"}
        for n in range(count)
    ]


def wait_for_audio(page, condition):
    page.wait_for_function(f"() => {{ const audio = $('audio'); return {condition} }}")


def test_text_stays_text_and_nothing_is_fetched(tmp_path, open_page):
    markers = [{"type": "marker", "at": 1, "label": label} for label in (HOSTILE, LONG_LABEL)]
    events = [SPOKEN | {"text": HOSTILE}, *markers]
    folder = changed_session(tmp_path / "s", events, source="/home/ann/secret/talk.wav", time=None)
    assert affect("report", folder, "-o", tmp_path / "report.html").returncode == 0
    page = open_page((tmp_path / "report.html").as_uri())
    assert HOSTILE in page.locator(".row").text_content()
    assert all(label in page.locator("#moments").text_content() for label in (HOSTILE, LONG_LABEL))
    assert page.locator("img").count() == 0
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
    assert page.title().startswith("talk.wav")
    assert "secret" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "affect-streamer 0." in page.locator("#methods").inner_text()
    with page.expect_download() as download:
        page.click("#save")
    assert pd.read_csv(download.value.path()).text[0] == f"'{HOSTILE}"


def test_a_line_plays_to_its_end_and_play_then_goes_on(report):
    page = report([SPOKEN | {"start": 0.2, "end": 1}, SPOKEN | {"id": 1, "start": 2, "end": 4}])
    page.locator(".row").first.click()
    page.locator(".row.playing").wait_for()
    wait_for_audio(page, "audio.paused && audio.currentTime >= 1")
    page.evaluate("$('audio').play()")
    wait_for_audio(page, "audio.currentTime > 2")
    page.locator(".row:nth-child(2).playing").wait_for()
    page.keyboard.press("Space")
    assert page.evaluate("$('audio').paused")


def test_ten_hours_can_be_searched_filtered_zoomed_and_walked(report):
    page = report(talk(9000))
    rows = page.locator(".row:not([hidden])")
    assert rows.count() == 9000
    page.fill("#search", "cafe NUMBER8765x")
    assert rows.count() == 1
    page.fill("#search", "")
    page.select_option("#speaker", "Bo")
    page.select_option("#emotion", "sadness")
    assert rows.count() == 1500
    rows.first.focus()
    page.keyboard.press("End")
    assert "number8997x" in page.evaluate("document.activeElement.textContent")
    page.evaluate("view.show(12.5, 2); view.draw()")
    assert page.locator(".share").all_text_contents() == ["sadness00:02 (100%)"]


def test_it_reads_on_a_phone_prints_whole_and_scrolls_under_the_wheel(report):
    page = report(talk(60))
    page.set_viewport_size({"width": 390, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
    page.hover("#timeline")
    page.mouse.wheel(0, 300)
    page.wait_for_function("() => scrollY > 0")
    page.locator(".row").first.scroll_into_view_if_needed()
    assert page.locator("td.words").first.bounding_box()["width"] > 300
    page.emulate_media(media="print")
    assert page.evaluate("$('scroller').scrollHeight <= $('scroller').clientHeight")


@pytest.mark.parametrize(
    ("events", "start", "said"),
    [
        ([{"type": "warning", "code": "digital_silence", "message": "Muted?"}], {}, "Muted?"),
        (
            [{"type": "error", "code": "bad_input", "message": "/a/b/c.wav: torn"}],
            {},
            "c.wav: torn",
        ),
        (LOGGED[:-1], {}, "cut short"),
        (LOGGED, {"settings": {"private": True}}, "private"),
    ],
)
def test_what_happened_is_said_at_the_top(report, events, start, said):
    notices = report(events, **start).locator("#notices").inner_text()
    assert said in notices
    assert "/a/b" not in notices


def test_long_audio_is_linked_through_a_symlinked_folder(tmp_path, open_page):
    folder = changed_session(tmp_path / "sessions/one", [*talk(1), talk(500)[-1]])
    (tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "deep/er")
    (tmp_path / "link/a.html").write_text(render(load_session(folder), tmp_path / "link"), "utf-8")
    for place in ("link", "deep/er"):
        page = open_page((tmp_path / place / "a.html").as_uri())
        page.locator(".row").first.click()
        wait_for_audio(page, "audio.currentTime > 0.1")


def test_ratings_by_ear_are_a_manifest(report, tmp_path):
    page = report()
    page.click("#rate")
    assert not page.locator("main").is_visible()
    wait_for_audio(page, "!audio.paused")
    page.keyboard.type("5937")
    with page.expect_download() as download:
        page.click("#rate-save")
    (tmp_path / "downloads").mkdir()
    corpus = read_manifest(Path(shutil.copy(download.value.path(), tmp_path / "downloads/r.csv")))
    assert sorted(zip(*corpus.targets.values(), strict=True)) == [(-0.5, 0.5), (0, 1)]
    assert all(clip.path.samefile(tmp_path / "session #1/audio.wav") for clip in corpus.clips)
    spans = json.dumps([[each.start, each.end] for each in load_session(FIXTURE).utterances])
    assert all(json.dumps([clip.start, clip.end]) in spans for clip in corpus.clips)
