"""The page in Chromium. Each step waits for a state, and none for a time."""

import json
import re
from dataclasses import replace

import pytest
import soundfile
from browser import CHROMIUM, chromium
from playwright.sync_api import expect

from eigenliquid.boards.driver.takes import save_take
from eigenliquid.cosim import VirtualBoard
from eigenliquid.model import save_model
from eigenliquid.model.contract.class_folders import AMBIENT
from eigenliquid.model.data.schema import Schema
from helpers import listening_board
from helpers.released import output_of
from helpers.tools import require
from helpers.words import HIGH, LOW, RATE, detected, said

pytestmark = pytest.mark.slow

PATIENCE_MS = 60_000
AXES = "ax", "ay", "az"
# A pin is on for a moment, which polling could miss.
NOTE_PINS = """() => new MutationObserver(() => {
    for (const pin of document.querySelectorAll("#pins .on")) pin.dataset.rose = true;
}).observe(document.querySelector("#pins"), {subtree: true, attributeFilter: ["class"]})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    require(CHROMIUM)
    microphone = tmp_path_factory.mktemp("microphone") / "words.wav"
    soundfile.write(microphone, said([LOW, HIGH], 48000), 48000)
    expect.set_options(timeout=PATIENCE_MS)
    with chromium(microphone) as browser:
        yield browser


@pytest.fixture
def visit(browser, served):
    """No page may raise an error, or ask another server for anything."""
    context = browser.new_context(permissions=["microphone"], reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    faults = []

    def visit(*arguments, **options):
        address, page = served(*arguments, **options)[1], context.new_page()
        own = address.partition("?")[0], "data:", "blob:"
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.goto(address)
        page.evaluate(NOTE_PINS)
        return page

    yield visit
    context.close()
    assert not faults


@pytest.fixture
def board(monkeypatch, tmp_path):
    """With a dead accelerometer, and the model that `board.npz` holds."""
    model = listening_board.model()
    schema = replace(Schema.plain(model.design, AXES), rate=100)
    save_model(replace(model, schema=schema), tmp_path / "board.npz")
    monkeypatch.setattr(pins := listening_board.fresh_pins(), "close", lambda: None)
    virtual = VirtualBoard.listening(listening_board.plan(), [], faults=["dead-sensor"])
    virtual._power_up = lambda: pins  # which other tests have compiled too
    with virtual:
        yield virtual


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def events_on(page):
    rows = """rows => rows.filter(row => !row.querySelector(".missed")).map(row =>
        [parseFloat(row.querySelector("time").dateTime), row.querySelector("b").textContent])"""
    return sorted(map(tuple, page.locator("#entries li").evaluate_all(rows)))


def record(page, name, takes, seconds, countdown=0):
    fields = {"Class": name, "Takes": takes, "Seconds": seconds, "Countdown": countdown}
    for label, value in fields.items():
        if value is not None:
            page.locator("#series").get_by_label(label).fill(str(value))
    button(page, "Record").click()


def summary(page, text):
    return page.locator("summary").filter(has_text=re.compile(text))


def trained(page, folder):
    """The classes of a small model, from the command that the page gives."""
    _, *command, _ = page.locator("#train").inner_text().split()
    report = output_of(*command, folder / "new.npz", "--lattice", "3x3", "--epochs", 0, "--json")
    return json.loads(report)["tasks"][0]["classes"]


def test_a_dragged_threshold_is_saved_and_detect_agrees(visit, words, tmp_path):
    model, recording = words / "model.npz", words / "labelled.wav"
    page = visit(model, recording)
    expect(page.locator("#tally")).to_have_text("11 found, 1 missed, 1 false")
    assert events_on(page) == detected(model, recording)
    assert HIGH in page.locator("#pins").inner_text()
    assert not page.locator("i").count()

    expect(button(page, "Play")).to_be_enabled()
    page.keyboard.press("n")
    expect(page.locator("[aria-current=true] .false")).to_be_visible()
    expect(page.locator("#clock")).to_have_text(re.compile(r"^(4\.[7-9]|5\.)"))  # it was played
    button(page, "Keep as ambient").click()
    expect(button(page, "Kept")).to_be_disabled()
    assert soundfile.read(tmp_path / "takes" / AMBIENT / "0001.wav")[0].max() > 0.1

    line = page.get_by_role("slider", name=f"Threshold of {LOW}")
    line.hover()
    page.mouse.down()
    page.mouse.move(400, line.bounding_box()["y"] - 60, steps=3)
    page.mouse.up()
    expect(page.locator("#tally")).to_have_text("6 found, 6 missed, 0 false")
    button(page, "Save the model").click()
    expect(button(page, "Save the model")).to_be_disabled()
    assert events_on(page) == detected(tmp_path / "takes" / "model.npz", recording)
    assert {name for _, name in events_on(page)} == {HIGH}

    page.set_viewport_size({"width": 360, "height": 700})
    for _ in range(10):
        line.press("PageDown")
    expect(page.get_by_role("spinbutton", name=f"Threshold of {LOW}")).to_have_value("0")
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_a_word_raises_its_pin_and_a_closed_tab_loses_no_take(visit, words, tmp_path):
    page = visit(words / "model.npz")
    button(page, "Start the microphone").click()
    expect(page.locator("#pins [data-rose]")).to_have_text([LOW, HIGH])
    expect(page.locator("#notices")).not_to_contain_text("gain or noise control")
    record(page, "long", 1, 600)
    expect(page.locator("#cue strong")).to_have_text("Now")
    expect(
        page.locator("#entries li").nth(page.locator("#entries li").count() + 1)
    ).to_be_attached()
    other = page.context.new_page()
    other.goto(page.url)
    page.close()
    expect(summary(other, "long1 take")).to_be_visible()
    sound, rate = soundfile.read(tmp_path / "takes" / "long" / "0001.wav", dtype="int16")
    assert rate == RATE
    assert sound.max() == pytest.approx(4000, rel=0.2)  # with no gain of the browser's


def test_recorded_takes_are_tidied_and_train(visit, tmp_path):
    page = visit()
    record(page, "../up", 1, 1)
    expect(page.locator("#toast")).to_contain_text("cannot be its name")
    record(page, "hum", 5, 1, 0.01)
    expect(summary(page, "hum5 takes")).to_be_visible()
    button(page, "Play 0001.wav").click()
    button(page, "Delete 0001.wav").click()
    expect(summary(page, "hum4 takes")).to_be_visible()
    button(page, "Undo").click()
    expect(summary(page, "hum5 takes")).to_be_visible()
    page.get_by_label("Relabel 0002.wav").select_option(label="Ambient")
    expect(summary(page, "Ambient1 take")).to_be_visible()
    button(page, "Delete 0005.wav").click()
    page.get_by_label("Ambient", exact=True).check()
    record(page, None, 1, 2)
    expect(summary(page, "Ambient2 takes")).to_be_visible()
    button(page, "Stop the microphone").click()
    assert "hum" in trained(page, tmp_path)


def test_a_board_raises_pins_takes_a_threshold_and_loses_no_take(board, visit, tmp_path):
    page, takes = visit(tmp_path / "board.npz", port=board.port), tmp_path / "takes"
    expect(page.locator("#cover")).to_contain_text("The LIS3DH does not answer")
    board.plant()
    expect(page.locator("#pins [data-rose]")).to_have_count(2)

    page.get_by_role("spinbutton", name="Threshold of class1").fill("1000000")
    page.keyboard.press("Enter")
    expect(page.locator("#tuning")).to_contain_text("until you load")
    expect(page.locator("#entries")).not_to_contain_text("class1")
    button(page, "Load onto the board").click()
    expect(page.locator("#toast")).to_contain_text("now runs this model")
    expect(page.locator("#tuning")).not_to_contain_text("until you load")
    button(page, "Save the model").click()

    record(page, "wave", 3, 0.5)
    expect(summary(page, "wave")).to_be_visible()
    record(page, AMBIENT, 1, 600)
    expect(page.locator("#cue strong")).to_have_text("Now")
    later = int(page.locator("#clock").inner_text().split()[0]) + 4
    page.wait_for_function(f"() => parseInt(document.querySelector('#clock').value) >= {later}")
    board.plant("dead-sensor")
    expect(page.locator("#notices")).to_contain_text("does not answer")
    expect(summary(page, "Ambient")).to_be_visible()
    assert "wave" in trained(page, tmp_path)
    motion = save_take(tmp_path / "other", listening_board.MOTION, 100, AXES, is_sound=False)
    assert {name for _, name in detected(takes / "board.npz", motion)} == {"class2"}
