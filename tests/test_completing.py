import numpy as np
import pandas as pd
import pytest

from chatts_mm import Series, SeriesSet, read_series
from chatts_mm.data_gen.threads import sentence
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.runtime import Runtime
from chatts_mm.model.references import render

DAYS = pd.date_range("2024-01-01", periods=4)
COLUMNS = {
    "pressure": ([990, 991, 992, 993], "mbar"),
    "temperature": ([10, 30, 26, 12], "degC"),
    "dew point": ([1, 2, 4, 4], "degC"),
    "humidity": ([90, 40, 50, 95], "%"),
    "energy": ([1000, 3000, 2000, 1000], "Wh"),
}
WEATHER = SeriesSet(tuple(Series(name, np.array(v, float), DAYS, unit) for name, (v, unit) in COLUMNS.items()))


def answer(data, question, line):
    call = parse_call(line)
    result = Runtime(data, None).run(call, question)
    return " ".join([render(sentence(call.op, result.verdict, question), result), *result.notes])


@pytest.mark.parametrize(
    ("question", "call", "expected"),
    [
        ("how many kWh in all?", "total energy", "is 7 kWh"),
        ("top temperature in fahrenheit", "max temperature", "was 86"),
        ("top temperature in january", "max temperature", "was 30 degC"),
        ("top humidity, and is energy given in kWh?", "max humidity", "was 95%"),
        ("weakest correlation with temperature", "similar temperature", "pressure is the least"),
        ("readings over 25C", "count|above 25C", "temperature was above 25 degC for 2 days"),
        ("humidity at the hottest moment", "value humidity|peak humidity", "was 40%"),
        ("which was warmer, jan 1 or jan 2", "mean|time jan 1; jan 2", "average of temperature"),
        ("most negative correlation with temperature", "similar temperature|pick lowest", "humidity is the most"),
        ("add up jan 1 and jan 2", "total energy|time jan 1; jan 2", "Together they come to 4000 Wh."),
        ("on the 2nd day over 20?", "ever temperature|above 20|for 2nd consecutive day", "first on 2024-01-03"),
        ("mean of the first 2 sessions", "mean energy|time the first 2 sessions", "is 2000 Wh"),
    ],
)
def test_a_call_gets_what_its_question_plainly_says(question, call, expected):
    assert expected in answer(WEATHER, question, call)


def test_a_table_of_one_quantity_does_not_answer_for_another(tmp_path):
    rows = [f"{name},GDP (current US$),{a},{b},{c}" for name, a, b, c in (("Spain", 1, 2, 3), ("Italy", 4, 5, 6))]
    (path := tmp_path / "gdp.csv").write_text("\n".join(["Country Name,Indicator Name,2010,2011,2012", *rows]))
    data, call = read_series(path), "value Spain|time in 2012"
    assert answer(data, "unemployment in Spain in 2012?", call).startswith('Not in this data: no series matches "unem')
    assert "was 3" in answer(data, "Spain's GDP in 2012?", call)
    assert "was 3" in answer(data, "Spain in 2012?", call)


def test_background_does_not_hold_back_a_yes():
    assert sentence("resets", "found", "It should only go up. Does it ever fall?").startswith("Yes. ")
    assert not sentence("resets", "found", "Does it only go up?").startswith("Yes")
