import signal

import pandas as pd
import pytest

from tests.rigs import LESSER_TOKENS, TOKEN, analyzed, finals, pcm, receive_until, running

FINAL_ROWS = ".row:not(.provisional)"
KEEP_MICROPHONES = """() => {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  window.microphones = [];
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    const stream = await open(wanted);
    microphones.push(stream.getTracks()[0]);
    return stream;
  };
}"""


@pytest.fixture
def with_microphone(open_page, speech_file):
    def opened(server):
        page = open_page(
            f"{server.page}/#token=browser-token",
            "--use-fake-ui-for-media-stream",
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-audio-capture={speech_file}",
        )
        page.evaluate(KEEP_MICROPHONES)
        return page

    return opened


def told(page, words):
    page.locator("#status", has_text=words).wait_for()


def test_speech_is_shown_and_kept_and_each_trouble_has_its_message(with_microphone, tmp_path):
    options = "--record", tmp_path, "--max-streams", 1, *LESSER_TOKENS
    with running("serve", *options) as server:
        page = with_microphone(server)
        page.locator("#recording", has_text="records").wait_for()
        page.click("#toggle")
        words = page.locator(f"{FINAL_ROWS} .words", has_text="station").first
        words.select_text()
        count = page.locator(FINAL_ROWS).count()
        page.locator(FINAL_ROWS).nth(count).wait_for()
        assert "station" in page.evaluate("getSelection().toString()")
        page.dblclick("#toggle", delay=100)
        told(page, "Stopped.")
        assert page.evaluate("microphones.map((each) => each.readyState)") == ["ended"]

        count = page.locator(FINAL_ROWS).count()
        with server.open("/stream") as other:
            other.recv()
            page.click("#toggle")
            told(page, "is full")
            other.send('{"type": "end"}')
            list(other)
        page.click("#toggle")
        told(page, "Listening")
        page.evaluate("microphones.at(-1).dispatchEvent(new Event('ended'))")
        told(page, "microphone was lost")
        with page.expect_download() as download:
            page.click("#save")
        assert len(pd.read_csv(download.value.path())) >= count

        page.click("#toggle")
        told(page, "Listening")
        server.process.send_signal(signal.SIGSTOP)
        told(page, "does not answer")
        server.process.send_signal(signal.SIGCONT)
    opened = page.evaluate("microphones.length")
    page.click("#toggle")
    told(page, "has stopped")
    assert page.evaluate("microphones.map((each) => each.readyState)") == ["ended"] * opened


def test_tokens_a_refused_microphone_and_a_file(server, open_page, speech_file, tmp_path):
    page = open_page(server.page, "--use-fake-device-for-media-stream", "--deny-permission-prompts")
    told(page, "needs a token")
    page.goto(f"{server.page}/#token=old")
    told(page, "token is wrong")
    page.fill("#token", "browser-token")
    page.keyboard.press("Enter")
    told(page, "Press Start")
    page.click("#toggle")
    told(page, "microphone was refused")

    (tmp_path / "notes.txt").write_text("not audio " * 100)
    page.set_input_files("#file", tmp_path / "notes.txt")
    told(page, "no container")
    dropped = page.evaluate_handle(
        """(bytes) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([Uint8Array.fromHex(bytes)], "talk.wav"));
          return transfer;
        }""",
        speech_file.read_bytes().hex(),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    told(page, "Done.")
    page.locator(".speaker").wait_for()
    assert page.locator(".row td:nth-child(4)").all_text_contents() == [
        f"{each['valence']:+.2f}".replace("-", "\N{MINUS SIGN}")
        for each in finals(analyzed(speech_file))
    ]


def test_a_monitor_is_watched_and_its_warnings_and_alerts_come_and_go(open_page, speech):
    options = "--input", "-", "--rate", 16000, "--asr", "none", "--json", "--alert", "arousal < 1"
    with running("monitor", *options) as monitor:
        page = open_page(f"{monitor.page}/#token={TOKEN}")
        monitor.process.stdin.write(bytes(5 * 32000))
        monitor.process.stdin.flush()
        page.locator("#notices .warning", has_text="silence").wait_for()
        monitor.process.stdin.write(pcm(speech))
        monitor.process.stdin.flush()
        page.locator("#notices .alert").wait_for()
        assert page.locator("#notices .warning").count() == 0
        assert not page.locator("#toggle").is_visible()


def test_the_overlay_is_transparent_and_shows_scores(server, open_page, speech):
    with server.open("/stream?name=show") as stream:
        page = open_page(f"{server.page}/overlay#token=watch-token&stream=show")
        stream.send(pcm(speech))
        receive_until(stream, "utterance")
        page.locator(".score", has_text="arousal").wait_for()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgba(0, 0, 0, 0)"
