"""The page in headless Chromium, on one server, with a scripted model: a question's last line is the call to make."""

import io
import json
import os
import shutil
import socket
from pathlib import Path
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from served import scripted, until

from chatts_mm.app.output import csv_text
from chatts_mm.app.page.desk import Desk
from chatts_mm.app.page.shelf import Shelf
from chatts_mm.app.page.site import server
from chatts_mm.app.page.visit import Model

pytestmark = pytest.mark.filterwarnings("ignore:::gradio.queueing")

BROWSERS = (os.environ.get("CHATTS_MM_BROWSER", "chromium"), "chromium-browser", "google-chrome")
PATIENCE = 60_000
HOURS = pd.date_range("2024-03-01", periods=240, freq="h", name="time")
WAVE = np.sin(np.arange(240) * np.pi / 12) + np.random.default_rng(0).normal(0, 0.03, 240)
METRICS = pd.DataFrame({"cpu": 40 + 10 * WAVE, "memory": 6 + WAVE}, HOURS).round(2)
METRICS.loc["2024-03-07 15:00", "cpu"] = 97.5


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        found = next(filter(None, map(shutil.which, (*BROWSERS, playwright.chromium.executable_path))), None)
        if not found:
            pytest.skip("No Chromium was found. Install one, or name it in CHATTS_MM_BROWSER.")
        expect.set_options(timeout=PATIENCE)
        with playwright.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"]) as launched:
            yield launched


@pytest.fixture(scope="module")
def site(browser, bundled):
    """The model counts as loading until `loaded` is set."""
    bot, loaded = scripted(bundled), Event()
    bot.backend.fingerprint, bot.backend.likeliest = lambda: "script", lambda prompts, tokens: [1] * len(prompts)
    desk = Desk(Model(lambda: loaded.wait() and bot), Shelf())
    desk.model.load()
    with socket.create_server(("127.0.0.1", 0)) as listener, server(desk) as running:
        thread = Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        url, uploads = f"http://127.0.0.1:{listener.getsockname()[1]}/", Path(os.environ["GRADIO_TEMP_DIR"])
        yield SimpleNamespace(url=url, desk=desk, bot=bot, loaded=loaded, uploads=uploads)
        running.should_exit = True
        thread.join(10)
        assert not thread.is_alive()
    assert not uploads.exists()


class Visitor:
    def __init__(self, browser, site, **options):
        self.context = browser.new_context(viewport={"width": 1400, "height": 900}, **options)
        self.page, self.faults = self.context.new_page(), []
        self.page.set_default_timeout(PATIENCE)
        inside = (site.url, "data:", "blob:")
        self.page.on("request", lambda sent: sent.url.startswith(inside) or self.faults.append(sent.url))
        self.page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.goto(site.url)
        expect(self.button("Daily sales")).to_be_visible()

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).last

    def upload(self, files, zone="uploads"):
        texts = {name: one if isinstance(one, bytes) else one.to_csv().encode() for name, one in files.items()}
        sent = [{"name": name, "mimeType": "text/csv", "buffer": raw} for name, raw in texts.items()]
        self[f"#{zone} input[type=file]"].set_input_files(sent)
        expect(self[".view.files"]).to_contain_text(list(files)[-1])

    def type(self, question):
        self["#question textarea"].fill(question)
        self["#question textarea"].press("Enter")

    def answered(self, act, state="done"):
        reply = self[".reply"].nth(self[".reply"].count())
        act()
        expect(reply).to_have_attribute("data-state", state)
        return reply

    def ask(self, question, state="done"):
        return self.answered(lambda: self.type(question), state)

    def download(self, link):
        with self.page.expect_download() as started:
            link.click()
        return Path(started.value.path()).read_text()

    def drawn(self, condition):
        """Waits until the plot's traces, as `data`, meet the condition."""
        self.page.wait_for_function(f"(data => data && {condition})(document.querySelector('#plot .chart')?.data)")


@pytest.fixture(scope="module")
def regular(browser, site):
    return Visitor(browser, site)


@pytest.fixture
def visitor(regular, site, request):
    """One page for all tests, emptied after each. None may reach outside, or raise an error in the browser."""
    if "still_loads" not in request.node.name:
        site.loaded.set()
    yield regular
    if regular[".turn"].count():
        regular.button("New chat").click()
        expect(regular[".turn"]).to_have_count(0)
    for left in reversed(range(regular[".file"].count())):
        regular[".file button"].first.click()
        expect(regular[".file"]).to_have_count(left)
    faults, regular.faults[:] = list(regular.faults), []
    assert faults == []


def test_an_example_is_plotted_and_a_question_waits_while_the_model_still_loads(visitor, site):
    visitor.button("Server metrics").click()
    visitor.drawn("data.length == 4 && data[0].y.length == 672")
    expect(visitor["#reading tbody tr"].nth(1)).to_contain_text("cpu (%)%672")
    expect(visitor.button("When did cpu peak?")).to_be_visible()
    expect(visitor["#status"]).to_have_text("Loading the model")
    expect(reply := visitor.ask("max cpu", "running")).to_contain_text("Waiting for the model to load")
    site.loaded.set()
    expect(reply).to_contain_text("97.4%")
    expect(visitor["#status"]).to_have_text("Model ready")


def test_an_upload_is_asked_about_followed_up_marked_and_exported(visitor, site):
    visitor.upload({"metrics.csv": METRICS, "counts.csv": b"n\n1\n5\n2\n"})
    assert not list(site.uploads.rglob("*.csv"))
    expect(first := visitor.ask("max cpu")).to_contain_text("97.5 at 2024-03-07 15:00:00")
    peak = "data.some(t => t.mode == 'markers' && t.y[0] == 97.5 && t.x[0].startsWith('2024-03-07T15:00'))"
    visitor.drawn(peak)
    expect(visitor.ask("min")).to_contain_text(f"{METRICS.cpu.min():g}")
    visitor.drawn(f"!{peak}")
    first.get_by_text("Mark on the plot").click()
    visitor.drawn(peak)
    kept = json.loads(visitor.download(visitor.page.get_by_role("link", name="JSON")))
    assert [(turn["question"], turn["evidence"][0]["series"]) for turn in kept] == [("max cpu", "cpu"), ("min", "cpu")]


def test_answers_keep_to_the_chosen_series_and_range(visitor):
    visitor.upload({"metrics.csv": METRICS})
    visitor["#names input"].click()
    visitor.page.get_by_role("option", name="cpu").click()
    visitor.drawn("data.length == 1")
    visitor["#end input"].fill("2024-03-02")
    visitor["#end input"].press("Enter")
    visitor.drawn("data[0].y.length == 48")
    expect(visitor.ask("max")).to_contain_text(f"{METRICS.cpu[:48].max():g}")
    visitor["#start input"].fill("soon")
    visitor["#start input"].press("Enter")
    expect(visitor[".view.files .problem"]).to_contain_text('"soon" is not a time')
    expect(visitor["#start input"]).to_have_value("")


def test_a_long_series_keeps_its_spike_and_a_zoom_becomes_the_range(visitor):
    values = np.arange(100_000) % 7
    values[50_001] = 99
    visitor.upload({"long.csv": ("load\n" + "\n".join(map(str, values))).encode()})
    visitor.drawn("data[0].y.length < 2100 && data[0].y.includes(99)")
    box = visitor["#plot .nsewdrag"].bounding_box()
    middle, level, mouse = box["x"] + box["width"] / 2, box["y"] + 40, visitor.page.mouse
    mouse.move(middle - 30, level)
    mouse.down()
    mouse.move(middle + 30, level, steps=3)
    mouse.up()
    visitor.drawn("data[0].x[0] > 40000 && data[0].y.length > 1000")
    visitor.button("Ask about this range").click()
    expect(visitor["#reading"]).to_contain_text("Positions now count from 0 at position 4")


def test_an_answer_streams_stops_and_is_retried_in_its_place(visitor, site):
    gate = site.bot.backend.gate
    expect((reply := visitor.ask("wait", "running")).locator("p.text")).to_have_text("red")
    visitor["#question .stop-button"].click()
    expect(reply).to_contain_text("Stopped.")
    visitor.button("Retry").click()
    expect(reply).to_have_attribute("data-state", "running")
    gate.set()
    expect(reply).to_contain_text("red red red")
    expect(reply).to_have_attribute("data-state", "done")
    expect(visitor[".turn"]).to_have_count(1)
    expect(visitor.ask("die", "failed")).to_contain_text("The model is not available just now. The engine has stopped.")


def test_a_generated_series_is_charted_and_downloaded(visitor):
    reply = visitor.ask("generate|rise")
    reply.locator(".chart .main-svg").first.wait_for()
    saved = pd.read_csv(io.StringIO(visitor.download(reply.get_by_text("Download CSV"))), index_col=0).iloc[:, 0]
    np.testing.assert_allclose(reply.locator(".chart").evaluate("chart => chart.data[0].y"), saved)
    assert saved[-20:].mean() > saved[:20].mean()


def test_a_forecast_is_rerun_with_an_anchor_and_then_a_scenario(visitor):
    def rerun(reply):
        reply = visitor.answered(reply.get_by_role("button", name="Rerun").click)
        reply.get_by_text("Edit scenario and anchors").click()
        return reply, pd.read_csv(io.StringIO(visitor.download(reply.get_by_text("Download CSV"))))["median"]

    visitor.upload({"metrics.csv": METRICS})
    expect(reply := visitor.ask("forecast memory|horizon 6 hours")).to_contain_text("50, 80 and 90%")
    reply.get_by_text("Edit scenario and anchors").click()
    visitor.button("Add anchor").click()
    for label, text in {"Steps": "2", "Low": "9", "High": "9.5"}.items():
        reply.get_by_label(label).fill(text)
    reply, anchored = rerun(reply)
    assert len(anchored) == 6 and 9 <= anchored[1] <= 9.5
    reply.locator(".scenario textarea").fill("forecast|scale double|at step 5")
    reply, doubled = rerun(reply)
    assert 9 <= doubled[1] <= 9.5 and doubled[4] == pytest.approx(2 * anchored[4], rel=0.15)
    expect(reply.locator(".anchor")).to_have_count(2)


def test_anomalies_are_charted_with_their_document_and_scores(visitor, site):
    notes = b"time,text\n2024-03-07 15:00,A backup job hogged the cpu.\n"
    visitor.upload({"metrics.csv": METRICS})
    visitor.upload({"notes.csv": notes}, "documents")
    expect(reply := visitor.ask("detect")).to_contain_text("A backup job hogged the cpu.")
    expect(reply.locator(".chart")).to_contain_text("threshold")
    assert visitor.download(reply.get_by_text("Download CSV")) == csv_text(site.bot.detect(METRICS, notes).to_csv)


def test_a_bad_file_gets_a_plain_message_and_an_option_settles_an_unclear_one(visitor):
    visitor.upload({"empty.csv": b""})
    expect(visitor[".problem"]).to_contain_text("empty.csv: The file is empty")
    visitor.upload({"unclear.csv": b"day,n\n01/02/2024,1\n03/04/2024,2\n05/06/2024,4\n"})
    expect(visitor[".problem"]).to_contain_text("--date-order")
    visitor.page.get_by_label("Date order").click()
    visitor.page.get_by_role("option", name="dmy").click()
    visitor.button("Read again").click()
    expect(visitor["#reading"]).to_contain_text("2024-02-01")
    expect(visitor[".problem"]).to_have_count(0)


def test_a_file_can_be_dropped_anywhere_unless_it_is_too_large(visitor):
    drop = """size => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["load\\n1\\n4\\n2\\n"], "dropped.csv"));
        if (size) Object.defineProperty(dataTransfer.files[0], "size", { value: size });
        document.querySelector("#right").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    visitor.page.evaluate(drop, 2**30)
    expect(visitor[".problem"]).to_contain_text("over the limit of 512 MB")
    visitor.page.evaluate(drop, 0)
    visitor.drawn("data[0].y.join() == '1,4,2'")


def test_names_and_text_stay_text(visitor):
    name, question = "=<img src=x> <a href='/'>**b**</a> ${1} $x$", "<u>hi</u> [link](/) `c`\nforecast|horizon 3 hours"
    visitor.upload({"a_b_.csv": METRICS[["cpu"]].rename(columns={"cpu": name})})
    visitor["#names input"].click()
    visitor.page.get_by_role("option").first.click()
    expect(visitor["#names .token"]).to_have_text(name)
    reply = visitor.ask(question)
    for place in (reply.locator("p.text"), reply.locator(".chart"), visitor["#plot"], visitor["#reading"]):
        expect(place).to_contain_text(name)
    expect(visitor[".asked"]).to_have_text(question)
    expect(visitor["#columns :is(img, u, strong, code, a:not(.action))"]).to_have_count(0)
    assert f",'{name}," in visitor.download(reply.get_by_text("Download CSV"))
    exported = visitor.download(visitor.page.get_by_role("link", name="Export"))
    assert "&lt;img src=x&gt;" in exported and "<u>" not in exported and exported.count("<img") == 1


def test_two_visitors_see_only_their_own_and_leave_nothing(visitor, browser, site):
    other = Visitor(browser, site, color_scheme="dark")
    visitor.upload({"data.csv": METRICS})
    other.upload({"data.csv": b"secret\n3\n777\n4\n"})
    expect(other.ask("max")).to_contain_text("777")
    expect(visitor.ask("max cpu")).to_contain_text("97.5")
    assert "secret" not in visitor.page.content() and "97.5" not in other["#columns"].inner_text()
    address = site.url + other.page.get_by_role("link", name="JSON").get_attribute("href")
    assert "777" in other.context.request.get(address).text()
    assert visitor.context.request.get(address).status == 404
    assert other.faults == [] and len(site.desk.visits) == 2
    other.context.close()
    until(lambda: len(site.desk.visits) == 1)
    assert not list(site.uploads.rglob("*.csv"))
