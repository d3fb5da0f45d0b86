import itertools
import json
import re
import threading

import pytest
from scripted_server import serving
from typer.testing import CliRunner

from chatts_mm import InputError
from chatts_mm.app.cli import app
from chatts_mm.data_gen.tsevol.evolving import draw_pool
from chatts_mm.data_gen.tsevol.teacher import STEPS, Teacher
from chatts_mm.dice import Dice
from chatts_mm.endpoint import Endpoint

SUBSET = {"trends": ["increasing"], "periodic": False, "noises": ["noisy"], "events": ["downward spike", "shake"]}


def is_selecting(body):
    return body["response_format"]["json_schema"]["name"] == "Subset"


def new_facts(body):
    return re.findall(r"New fact: (.*)", body["messages"][1]["content"])


def faithful(body):
    if is_selecting(body):
        return json.dumps(SUBSET)
    pair = {"question": f"What would you tell team T{body['seed']}?", "answer": " ".join(new_facts(body))}
    return f"```json\n{json.dumps(pair)}\n```"


def run(*arguments):
    return CliRunner().invoke(app, ["data", *map(str, arguments)], catch_exceptions=False)


def taught(server, output, *more):
    teacher = ("--teacher", server.url, "--teacher-model", "big")
    return run("tsevol", *teacher, "--count", 20, "--length", 96, "-o", output, *more)


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_teacher_evolves_seeds_with_fresh_facts_at_each_step(tmp_path):
    with serving(faithful) as server:
        result = taught(server, tmp_path / "out.jsonl")
    found = records(tmp_path / "out.jsonl")
    assert len(found) == 20 and "rejected 0 of 20" in result.stderr
    assert [len(record["lineage"]) for record in found[:4]] == [1, 2, 3, 1]
    assert {step for record in found for step in record["lineage"]} == set(STEPS)
    for record in found:
        assert record["version"] == 1 and record["input"].count("<ts><ts/>") == len(record["timeseries"])
        assert len(set(record["facts"])) == len(record["facts"]) and record["output"].endswith(record["facts"][-1])
    second = [body for _, body in server.asked if not is_selecting(body)][1]
    assert f"Old answer: {found[0]['output']}" in second["messages"][1]["content"]


def test_series_keep_to_the_selected_attributes():
    with serving(faithful) as server:
        teacher = Teacher(Endpoint(server.url, "big"))
        pools = [draw_pool(Dice(seed), teacher, 40) for seed in range(30)]
    drawn = [sample.attributes for pool in pools for sample in pool.group.samples]
    assert {(one.trend.kind, one.season.kind, one.noise.kind) for one in drawn} == {("increasing", "none", "noisy")}
    assert {event.kind for one in drawn for event in one.events} == set(SUBSET["events"])
    assert {pool.group.position is None for pool in pools if pool.group.members} == {True, False}
    assert f"{pools[0].names[0]}\nDomain: {pools[0].metrics[0].domain}" in server.asked[0][1]["messages"][1]["content"]


def test_requests_overlap(tmp_path):
    meeting, arrivals = threading.Barrier(3, timeout=20), itertools.count()

    def script(body):
        if not is_selecting(body) and next(arrivals) < 3:
            meeting.wait()
        return faithful(body)

    with serving(script) as server:
        taught(server, tmp_path / "out.jsonl", "--workers", 3)
    assert not meeting.broken and len(records(tmp_path / "out.jsonl")) == 20


def test_a_stopped_run_resumes_with_no_repeated_request_and_gives_the_same_file(tmp_path):
    answered, limit = [], 15

    def script(body):
        if len(answered) >= limit:
            return 503
        answered.append(json.dumps(body))
        return "I would rather not." if len(answered[-1]) % 4 == 0 else faithful(body)

    output = tmp_path / "out.jsonl"
    output.write_text("earlier work")
    with serving(script) as server:
        with pytest.raises(InputError, match=r"gave no chat completion.*503"):
            taught(server, output, "--workers", 3)
        assert output.read_text() == "earlier work"
        limit = 1000
        assert "unreadable reply" in taught(server, output, "--workers", 3).stderr
        assert len(answered) == len(set(answered)) > 20
        taught(server, tmp_path / "whole.jsonl")
    assert output.read_text() == (tmp_path / "whole.jsonl").read_text()


def test_rejections_are_counted_and_have_no_offspring(tmp_path):
    def script(body):
        if is_selecting(body) or body["seed"] % 2:
            return faithful(body)
        return json.dumps({"question": "How high does it go?", "answer": "It reaches 987654321987."})

    with serving(script) as server:
        result = taught(server, tmp_path / "out.jsonl")
    wrong = sum(body.get("seed", 1) % 2 == 0 for _, body in server.asked)
    assert f"rejected {wrong} of 20" in result.stderr and f"  figure: {wrong}" in result.stderr
    assert len(records(tmp_path / "out.jsonl")) == 20 - wrong and "987654321987" not in str(server.asked)


@pytest.mark.parametrize(
    ("reply", "message"), [(401, "gave no chat completion.*401"), ("No.", "None of the teacher's")]
)
def test_a_refusing_teacher_is_an_error_and_writes_no_file(tmp_path, reply, message):
    with serving(lambda _: reply) as server, pytest.raises(InputError, match=message):
        taught(server, tmp_path / "out.jsonl")
    assert not (tmp_path / "out.jsonl").exists()


def test_options_that_do_not_fit_are_named(tmp_path):
    with serving(faithful) as server:
        teacher, output = ("--teacher", server.url, "--teacher-model", "big"), tmp_path / "out.jsonl"
        for arguments, message in (
            (("tsevol", *teacher[:2]), "needs both"),
            (("tsevol", *teacher), "Give -o or --cache"),
            (("tsevol", *teacher, "-o", output, "--cache", output), "named for two outputs"),
            (("uts", *teacher, "-o", output), "Only the set tsevol"),
        ):
            with pytest.raises(InputError, match=message):
                run(*arguments)
    assert server.asked == []


def test_with_no_teacher_the_composed_questions_are_written_with_measured_answers():
    result = run("tsevol", "--count", 12, "--length", 64)
    found = [json.loads(line) for line in result.stdout.splitlines()]
    rejected, total = map(int, re.search(r"rejected (\d+) of (\d+)", result.stderr).groups())
    assert len(found) == total - rejected == 12
    for record in found:
        assert record["lineage"] and set(record["lineage"]) <= set(STEPS) and len(record["series"][0]["values"]) == 64
        assert record["turns"][-1]["steps"][0]["call"] and not re.search(r"\$[a-z]", record["answer"])
