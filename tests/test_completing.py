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


def lone(name, values, step="D", title=""):
    times = pd.date_range("2024-01-01", periods=len(values), freq=step)
    return SeriesSet((Series(name, np.array(values, float), times),), title=title)


SALES = lone("sales", np.arange(60) % 10 + np.arange(60) // 31 * 100)
METER = lone("meter", np.arange(24 * 10), "h")
QUOTES = read_series({"High": [5, 6, 7], "Low": [1, 1, 1], "Close": [4, 2, 5], "Volume": [90, 10, 900]})
WIND = SeriesSet((*WEATHER, Series("wd", np.array([90.0, 180, 270, 10]), DAYS, "deg")))
HOURLY = lone("load", np.sin(np.arange(24 * 28) * np.pi / 12), "h")


@pytest.mark.parametrize(
    ("data", "question", "call", "expected"),
    [
        (SALES, "best sales in january", "max|time in january|by month total", "was 9 on"),
        (SALES, "best mnth for sales", "max|by month total", "monthly total"),
        (SALES, "top sales apart from february?", "max|time from february", "February) was 9 on"),
        (SALES, "count in january, ignoring weekends please", "count|time in january", "is 23"),
        (SALES, "top sales ignoring outliers", "max", "The highest sales was 109"),
        (WEATHER, "second highest temperature", "max temperature", "26 degC on 2024-01-03"),
        (WEATHER, "the 3rd-lowest temperature", "min temperature", "26 degC on 2024-01-03"),
        (SALES, "where did sales end january?", "value|time january", "was 0 on 2024-01-31"),
        (SALES, "how many down days?", "count|as diff", "for 5 days"),
        (SALES, "what does my download cover?", "coverage download", "sales covers 2024-01-01"),
        (QUOTES, "high and low combined, in total", "total high; low", "is 21"),
        (SALES, "ever above 105?", "ever|above 105|below 105", "Yes. sales was above 105,"),
        (SALES, "average over 2024", "always|time over 2024|above 2024", "Say which level"),
        (SALES, "above 5 on jan 5?", "ever|time on jan 5|above 5", "never above 5"),
        (QUOTES, "what was the return?", "growth", "Close rose by 25%"),
        (WIND, "how often above 25 degrees?", "count|above 25 degrees", "temperature was above 25 degC for 2 days"),
        (METER, "how much was used on jan 3?", "value|time on jan 3", "was 24 in all."),
        (METER, "how much did it read on jan 3?", "value|time on jan 3", "ranging from 48 to 71"),
        (METER, "daily average, jan 2 to jan 5", "mean|time jan 2 to jan 5|by day mean", "is 24."),
        (lone("meter", 5 * np.arange(9)), "gain from jan 2 to jan 4", "change|time from jan 2 to jan 4", "is 10."),
        (lone("passengers", [1, 2]), "what was the average price?", "mean", 'no series matches "price"'),
        (lone("Spain", [1, 2], title="GDP"), "GDP per capita?", "value", 'no series matches "per capita"'),
        (lone("Spain", [1, 2], title="GDP per capita"), "GDP per head?", "value", "was 2"),
        (lone("in|out", [1, 2]), "highest in|out?", "max in|unit out", "The highest in|out was 2 on 2024-01-02."),
        (lone("=SUM(A1:A2)", [1, 2]), "highest =SUM(A1:A2)?", "max|time A1:A2", "was 2 on 2024-01-02."),
    ],
)
def test_a_misread_call_does_not_measure_something_else(data, question, call, expected):
    assert expected in answer(data, question, call)


def test_a_follow_up_keeps_the_grouping_that_was_asked_for():
    runtime = Runtime(SALES, None)
    runtime.memory.messages = ("which month was best?",)
    assert runtime.run(parse_call("min|by month total"), "and the worst?").fields["when"] == "in 2024-01"


def test_a_daily_cycle_is_no_yes_to_a_weekly_one(perceive):
    runtime = Runtime(HOURLY, perceive)
    weekly = runtime.run(parse_call("season"), "Is there a weekly cycle?")
    assert weekly.verdict == "none"
    assert "it repeats every 1 day" in weekly.notes[0]
    assert runtime.run(parse_call("season"), "Is there a daily cycle?").verdict == "periodic"


def test_a_shops_takings_are_compared_between_years_to_the_penny():
    days = pd.date_range("2023-01-01", "2024-12-31")
    takings = np.where(days.year == 2023, 1000.01, 1100.01) + 50 * (days.month == 10)
    takings[400] = np.nan
    data = SeriesSet((Series("takings", takings, days, "£"), Series("customers", np.arange(731.0) % 7, days)))

    def run(call, question=""):
        return Runtime(data, None).run(parse_call(call), question)

    grown = run("change takings|time 2024; 2023", "How much did total takings grow in 2024 compared with 2023?")
    assert grown.fields["value"] == "403053.65 £" and "366553.65 £" in grown.fields["rest"]
    assert "The total of takings (2024) leaves out 1 blank value." in grown.notes
    assert (
        run("change takings|time 2024; 2023", "Did it rise more in 2024 vs 2023?").fields["what"] == "change of takings"
    )
    [best] = run("max money|by month total").evidence
    assert (best.series, best.marks, best.extent) == ("takings", ((639, 669),), (0, 730))
