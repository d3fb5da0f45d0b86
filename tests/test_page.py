"""The page's parts that need no browser."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from served import scripted, until
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from typer.testing import CliRunner

from chatts_mm import InputError, read_series
from chatts_mm.app.cli import app
from chatts_mm.app.page.desk import Desk, act
from chatts_mm.app.page.figures import figure
from chatts_mm.app.page.guard import Guard
from chatts_mm.app.page.plans import Plan, Row
from chatts_mm.app.page.shelf import Shelf, opening
from chatts_mm.app.page.suggestions import suggestions
from chatts_mm.app.page.visit import Model
from chatts_mm.charts import Panel
from chatts_mm.forecasting.guidance import Anchor, Guidance, Span

DAYS = pd.DataFrame({"sales": np.arange(90.0) % 7}, pd.date_range("2024-01-01", periods=90, name="day"))
SHELF = Shelf().adding({"days.csv": DAYS.to_csv().encode()})


def desk_with(make, shelf=SHELF):
    desk = Desk(Model(make), shelf)
    desk.model.load()
    return desk


def answered(visit, question):
    visit.ask(question)
    until(lambda: not visit.busy)
    return visit.turns[-1]


def test_the_end_of_a_range_includes_all_of_its_period():
    times = SHELF.choosing([], "2024-01-31", "2024-02").data[0].times
    assert (str(times[0].date()), str(times[-1].date())) == ("2024-01-31", "2024-02-29")


@pytest.mark.parametrize(
    ("start", "said"), [("01/02/2024", "not a time"), ("2024-13", "not a time"), ("2030", "Widen")]
)
def test_a_range_that_cannot_be_used_leaves_the_data_as_it_was(start, said):
    desk = Desk(Model(None), SHELF)
    desk.enter("me", "tab")
    visit = desk.change("me", "tab", lambda visit: act(visit, {"do": "range", "start": start, "end": ""}))
    assert said in visit.problem and len(visit.shelf.data[0]) == 90


def test_a_bad_file_leaves_the_others_and_the_choice_alone():
    shelf = SHELF.choosing(["sales"], "2024-03", "").adding({"bad.csv": b"\x00\x01\x02"})
    assert shelf.files["bad.csv"].problem and len(shelf.data["sales"]) == 30


def test_a_page_whose_visit_was_deleted_is_told_so():
    desk = Desk(Model(None), Shelf())
    desk.enter("me", "tab").shelve(SHELF)
    desk.leave("me", "tab")
    visit = desk.change("me", "tab", lambda visit: None)
    assert "was deleted" in visit.problem and not visit.shelf.files


def test_suggestions_fit_the_names_the_step_and_the_gaps():
    assert "Forecast sales for the next 14 days" in suggestions(SHELF.data)
    assert not any("missing" in one or "together" in one for one in suggestions(SHELF.data))
    short = suggestions(read_series({"a": [1, None, 3, 2], "b": [4, 1, 2, 0]}))
    assert {"Are any values missing?", "Do a and b move together?"} < set(short)
    assert not any("Forecast" in one for one in short)


def test_a_zoom_moves_only_the_panels_of_its_kind():
    panels = [Panel.of(SHELF.data[0]), Panel.of(read_series([1.0, 5.0, 2.0, 3.0])[0])]
    timed, plain = figure(panels, 100, ["2024-02-01", "2024-02-03"])["data"]
    assert (timed["x"][0][:10], timed["x"][-1][:10], len(plain["x"])) == ("2024-01-31", "2024-02-03", 4)


@pytest.fixture
def plan():
    doubling = Anchor(spans=(Span(2, 3, 0.5),), kind="factor", low=1.9, high=2.1, words="scale double")
    made = SimpleNamespace(guidance=Guidance(anchors=(doubling,)), horizon=5, history=SimpleNamespace(data=None))
    return Plan(made, "sales double", None)


RECORDER = SimpleNamespace(forecast=lambda *given, **named: (given, named))


def test_an_edited_anchor_keeps_what_the_form_does_not_show(plan):
    form = plan.form
    form.anchors[0].high = "3"
    form.anchors.append(Row(kind="limit", steps="1, 4-5", high="7"))
    edited, added = plan.rerun(RECORDER, form, 0).forecast[1]["guidance"].anchors
    assert (edited.spans, edited.kind, edited.high) == ((Span(2, 3, 0.5),), "factor", 3)
    assert (added.spans, added.low, added.high) == ((Span(1, 1), Span(4, 5)), -np.inf, 7)


def test_a_new_scenario_drops_the_anchors_of_the_old_one(plan):
    form = plan.form.model_copy(update={"scenario": "sales halve"})
    assert plan.rerun(RECORDER, form, 0).forecast[0][1:5] == (5, "sales halve", None, [])


@pytest.mark.parametrize(("row", "said"), [(Row(low="1"), "needs steps"), (Row(steps="1", low="2", high="1"), "above")])
def test_a_bad_anchor_is_refused_by_its_number(plan, row, said):
    form = plan.form
    form.anchors.append(row)
    with pytest.raises(InputError, match=f"Anchor 2 .*{said}"):
        plan.rerun(RECORDER, form, 0)


def test_a_retry_forks_the_conversation_from_before_the_turn(bundled):
    visit = desk_with(lambda: scripted(bundled)).enter("me", "tab")
    answered(visit, "max sales")
    assert "secret" not in answered(visit, "crash").problem
    answered(visit, "min")
    visit.retry()
    until(lambda: not visit.busy)
    assert [turn.state for turn in visit.turns] == ["done", "failed", "done"]
    assert [answer.calls for answer in visit.turns[-1].chat.answers] == [["max sales"], ["min"]]


def test_a_model_that_cannot_load_says_why():
    def make():
        raise InputError("There is no checkpoint there.")

    turn = answered(desk_with(make).enter("me", "tab"), "max")
    assert turn.problem == "The model could not be loaded. There is no checkpoint there."


def test_only_this_machines_names_and_the_pages_own_routes_are_served():
    client = TestClient(Guard(PlainTextResponse("page"), ("proxy.test",)), "http://localhost:7860")
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
    assert [client.get("/", headers={"host": name}).status_code for name in ("proxy.test", "other.test")] == [200, 403]
    assert client.get("/gradio_api/file=data.csv").status_code == 404


def test_the_command_starts_with_its_files_and_refuses_a_bad_one(example, tmp_path):
    assert opening([str(example)], None, {"columns": "requests"}).data.names == ["requests"]
    (empty := tmp_path / "empty.csv").touch()
    with pytest.raises(InputError, match="empty"):
        CliRunner().invoke(app, ["app", str(empty), "--port", "0"], catch_exceptions=False)
