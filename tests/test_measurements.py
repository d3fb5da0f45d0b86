import numpy as np
import pytest

from chatts_mm.measure.conditions import with_whole_amounts
from chatts_mm.measure.grammar import parse_call
from chatts_mm.wording import number

NAN = np.nan
SALES = [5, 9, 2, 9, 7, 1, 3, 8, 6, 4]  # from Monday 2024-01-01
COSTS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("max sales", "The highest sales was 9 on 2024-01-02. That value occurs 2 times, last on 2024-01-04."),
        ("min sales|top 2", "1 on 2024-01-06; 2 on 2024-01-03"),
        ("mean sales|time on weekends", "(weekends) is 2."),
        ("total sales|time the last 3 days", "is 18."),
        ("median costs", "is 5.5."),
        ("std costs", "is 3.02765."),
        ("percentile costs|p 90th", "is 9.1."),
        ("value sales|time on january 5", "was 7 on 2024-01-05"),
        ("value costs|trough sales", "costs was 6 on 2024-01-06"),
        ("growth sales", "fell by 20% (1), from 5 on 2024-01-01 to 4 on 2024-01-10"),
        ("min sales|as percent", "-85.7143% on 2024-01-06"),
        ("max sales|as drawdown", "88.8889% on 2024-01-06"),
        (
            "max sales|by week total",
            "36 in the week of 2024-01-01. The data covers only part of the week of 2024-01-08.",
        ),
        ("max sales|by weekday mean", "9 on a Thursday"),
        ("max costs|smooth 3 days", "was 9 on 2024-01-10"),
        ("total sales; costs|combine difference", "sales - costs is -1."),
        ("mean sales|where costs|above 7", "sales while costs was above 7 is 6."),
        ("mean sales|above 6", "No. The average of sales is 5.4."),
        ("total *", "costs had the highest total: 55, against 54 for sales."),
        ("total sales; costs|is higher", "No. The total is 54 for sales, against 55 for costs."),
        ("mean sales|time weekdays; weekends|pick lowest", "weekends had the lowest average of sales: 2, against 6.25"),
        ("count sales|above 7", "for 3 days (30%)"),
        ("count sales|most nothing", "at most 0 for 0 days"),
        ("mean sales|time a typical monday", "(Mondays) is 6.5."),
        ("count sales|least 7", "for 4 days (40%)"),
        ("count sales|least 3|most 5", "for 3 days"),
        ("count sales|above 8|below 2", "above 8 or below 2 for 3 days"),
        ("count sales|above costs", "for 4 days"),
        ("first sales|below 3", "on 2024-01-03, at 2"),
        ("last sales|above 8", "on 2024-01-04, at 9"),
        ("streak costs|above 6", "4 days, from 2024-01-07 to 2024-01-10"),
        ("episodes sales|below 4", "2 runs: 2024-01-03 to 2024-01-03; 2024-01-06 to 2024-01-07"),
        ("ever sales|above 9", "No. sales was never above 9. The closest was 9 on 2024-01-02."),
        ("ever sales|above 6|for 2 days", "Yes. sales was above 6 for 2 days, first on 2024-01-05"),
        ("ever sales|above 6|for 3 days", "No. sales was never above 6 for 3 days. Its longest run was 2 days"),
        ("ever *|above 9", "Yes. costs was above 9, first on 2024-01-10"),
        ("always sales|least 1", "Yes. sales stayed at least 1"),
        ("always sales|above 2", "No. sales was not above 2 for 2 days, first on 2024-01-03; the worst was 1"),
        ("correlate sales; costs", f"{np.corrcoef(SALES, COSTS)[0, 1]:.6f}"),
        ("trend costs|is lower", "No. costs is increasing, from 1 on 2024-01-01 to 10 on 2024-01-10."),
        ("max humidity", 'Not in this data: no series matches "humidity". It has sales and costs.'),
        (
            "total sales|time in 2020",
            "Not in this data: sales has no values for 2020. It covers 2024-01-01 to 2024-01-10.",
        ),
        ("cause sales", "Not in this data: it records sales and costs"),
        ("rule|odd sales", "other words"),
        ("ever sales|above 1000|for 1000", "No."),
    ],
)
def test_an_operation_gives_its_figure(measurer, call, expected):
    assert expected in measurer(sales=SALES, costs=COSTS)(call)


@pytest.mark.parametrize(
    ("question", "amount"),
    [
        ("over 5 million?", "5 million"),
        ("over 5 seconds?", "5 seconds"),
        ("over 5 in May?", "5"),
        ("15 ms, or 5?", "5"),
    ],
)
def test_a_threshold_keeps_its_multiplier_or_unit(question, amount):
    assert with_whole_amounts(parse_call("ever|above 5"), question, {"ms", "mm"}).get("above") == amount


def test_follow_ups_lean_on_the_last_result(measurer):
    run = measurer(sales=SALES, costs=COSTS)
    run("min sales")
    assert "was 6 on 2024-01-06" in run("value costs|time that day")
    assert run("difference").startswith("The difference is 5, between 1")
    assert "The highest costs" in run("max")


def test_a_rule_in_minutes_fires_once_the_time_has_passed(measurer):
    run = measurer(step="min", load=[0, 5, 5, 5, 0, 5, 5, 5, 5, 0])
    assert "first at 2024-01-01 00:08:00" in run("ever load|above 1|for 3 minutes")
    assert "first at 2024-01-01 00:03:00" in run("ever load|above 1|for 3 readings")


def test_a_run_does_not_cross_a_long_hole(measurer):
    times = ["2024-01-01", "2024-01-02", "2024-01-03", "2024-03-01", "2024-03-02"]
    assert "3 days, from 2024-01-01 to 2024-01-03" in measurer(times=times, x=[1] * 5)("streak x|above 0")


def test_a_counter_is_totalled_across_a_glitch_and_a_reset(measurer):
    readings = np.r_[np.arange(100, 160), np.arange(1, 61)].astype(float)
    readings[30] = 0
    run = measurer(start="2024-01-01 00:30", step="h", meter=readings, units={"meter": "Wh"})
    assert "is 0.119 kWh" in run("total|unit kWh")
    assert "backwards 2 times" in run("resets")


def test_a_meter_read_at_midnight_closes_the_day_before(measurer):
    readings = np.cumsum(np.arange(70.0))
    assert f"is {readings[31] - readings[0]:.0f} kWh" in measurer(meter=readings, units={"meter": "kWh"})(
        "total|time january"
    )
    assert f"is {readings[59] - readings[30]:.0f}." in measurer(cumulative=readings)("total|time february")


def test_a_short_growing_series_is_not_taken_for_a_counter(measurer):
    assert "is 55." in measurer(signups=COSTS)("total")


def test_series_are_compared_in_one_unit(measurer):
    run = measurer(heap=[2, 2], cache=[1024, 1024], units={"heap": "GiB", "cache": "MiB"})
    assert run("max *").startswith("heap had the highest maximum: 2 GiB")
    assert run("ever cache|above 0.5 GiB").startswith("Yes. cache was above 512 MiB")


def test_unlike_series_are_not_ranked_unasked(measurer):
    run = measurer(rain=SALES, wind=COSTS, units={"rain": "mm", "wind": "m/s"})
    assert run("min") == "Which series do you mean: rain or wind?"


def test_blank_cells_and_absent_rows_are_told_apart(measurer):
    times = ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-03", "2024-01-04", "2024-01-09"]
    run = measurer(times=times, a=[1, NAN, 3, 4, 5, 6], void=[NAN] * 6, flat=[2] * 6)
    assert "a lacks 1 of 6 values: 2024-01-02" in run("missing a")
    assert "1 gap against its step of 1 day. The longest: 5 days, from 2024-01-04 to 2024-01-09" in run("gaps")
    assert "2024-01-03, 2 times" in run("duplicates")
    assert (run("empty"), run("constant")) == ("These are empty: void.", "These never change: flat.")
    assert run("mean void") == "Not in this data: void is empty."


def test_two_points_have_a_direction(measurer):
    assert "is decreasing" in measurer(x=[3, 1])("trend")


def test_without_times_answers_are_in_positions(measurer):
    run = measurer(start=None, x=SALES)
    assert "1 at position 5" in run("min")
    assert "has no times" in run("mean|time in March")


def test_tied_names_are_asked_about_unless_they_are_all_the_series(measurer):
    disks = {"disk_read": SALES, "disk_write": COSTS}
    assert measurer(cpu=SALES, **disks)("max disk") == "Which series do you mean: disk_read or disk_write?"
    assert measurer(**disks)("max disk").startswith("disk_write had the highest maximum: 10")


def test_the_leading_series_and_its_lag_are_found(measurer):
    walk = np.random.default_rng(0).normal(size=206).cumsum()
    assert measurer(step="h", late=walk[:200], early=walk[6:])("lag late; early").startswith(
        "early leads late by 6 hours"
    )


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (1.5, 0, "1.5"),
        (1234567.8, 0, "1234568"),
        (0.000123456789, 0, "0.000123457"),
        (1e9 + 0.25, 0.5, "1000000000.25"),
    ],
)
def test_figures_keep_the_digits_that_matter(value, spread, text):
    assert number(value, spread) == text


@pytest.mark.parametrize("call", ["max meter|by day total", "max meter|as diff"])
def test_what_a_counter_added_over_blank_days_is_not_one_days(measurer, call):
    assert "was 30 kWh" in measurer(units={"meter": "kWh"}, meter=[0, 10, 40, NAN, 90, 100, 110])(call)


def test_a_run_of_daily_prices_crosses_easter(measurer):
    days = ["2024-03-26", "2024-03-27", "2024-03-28", "2024-04-02", "2024-04-03", "2024-04-04"]
    assert "from 2024-03-27 to 2024-04-03" in measurer(times=days, price=[1, 9, 9, 9, 9, 1])("streak price|above 5")
