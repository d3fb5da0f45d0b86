import gzip
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from chatts_mm.documents import most_relevant, ranked_by_step, read_documents
from chatts_mm.errors import InputError
from chatts_mm.reading.read import read_series
from chatts_mm.series import Series


def series(start="2024-03-01", count=5, step="D", zone=None):
    return Series("sales", np.zeros(count), pd.date_range(start, periods=count, freq=step, tz=zone))


def steps(dates, points):
    return read_documents([(when, f"text {at}") for at, when in enumerate(dates)]).steps(points).tolist()


def days(documents):
    return list(documents.times.strftime("%Y-%m-%d"))


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        path = tmp_path / "documents"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_documents(path, **options)

    return run


class Embed:
    """Counts of three words. Remembers its calls."""

    def __init__(self):
        self.calls = []

    def __call__(self, texts):
        self.calls.append(list(texts))
        return np.array([[text.count(word) for word in ("oil", "rain", "tax")] for text in texts], np.float32)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cells_keep_their_lines_separators_and_quotes(read, separator, encoding):
    texts = ['Café shut;\n\n2024-05-01, "maybe"\n# 1 | 2\t3', "Strike, day 2"]
    frame = pd.DataFrame({"date": ["2024-03-02", "2024-03-01"], "text": texts})
    documents = read(frame.to_csv(sep=separator, index=False).encode(encoding))
    assert documents.texts == tuple(texts[::-1])
    assert days(documents) == ["2024-03-01", "2024-03-02"]


def test_every_kind_of_source_reads_alike(read):
    pairs = [("2024-03-01", "Sale"), ("2024-03-04", "Storm")]
    frame = pd.DataFrame(pairs, columns=["day", "what"])
    indexed = frame.set_index(pd.to_datetime(frame["day"]))[["what"]]
    files = [frame.to_parquet(), frame.to_json(orient="records", lines=True), json.dumps(dict(pairs))]
    files += [gzip.compress(frame.to_csv().encode()), frame.to_csv(header=False, index=False)]
    files += ["Shop diary\n\n" + frame.to_csv(index=False), "sep=;\n" + frame.to_csv(sep=";")]
    frame.to_excel(book := io.BytesIO(), index=False)
    files += [book.getvalue()]
    mixed = [(date(2024, 3, 1), "Sale"), (np.datetime64("2024-03-04"), "Storm")]
    objects = [pairs, dict(pairs), mixed, frame, indexed, indexed["what"], frame.to_dict("records")]
    for documents in [*map(read, files), *map(read_documents, [*objects, read_documents(pairs)])]:
        assert list(zip(days(documents), documents.texts, strict=True)) == pairs


def test_a_stretch_is_dated_by_its_end_and_blank_texts_are_no_documents(read):
    rows = [f"{at},2024-0{at + 1}-01,2024-0{at + 1}-28,{text},A far longer guess" for at, text in enumerate(["Up", ""])]
    rows += ["2,2024-03-01,2024-03-28,NA,x", "3,2024-04-01,2024-04-28,.,x", "4,2024-05-01,2024-05-28,NA;NA,x"]
    documents = read("\n".join([",start_date,end_date,fact,preds", *rows]))
    assert (documents.texts, days(documents)) == (("Up",), ["2024-01-28"])
    assert 'Texts come from "fact", not "preds".' in documents.notices


def test_a_title_is_joined_to_its_body(read):
    documents = read("published,headline,body\n2024-03-01,Port shut,No ships sail.\n2024-03-02,Port open,\n")
    assert documents.texts == ("Port shut. No ships sail.", "Port open")
    assert documents.notices == ('Texts come from "headline" and "body".',)


def test_unquoted_commas_stay_in_the_text(read):
    documents = read("date,note\n2024-03-01,Sale, 20% off, all week\n2024-03-02,Quiet\n")
    assert documents.texts == ("Sale, 20% off, all week", "Quiet")


def test_an_open_quote_does_not_swallow_later_documents(read):
    assert read('date,note\n2024-03-01,"Sale\n2024-03-09,Storm\n').texts == ("Sale", "Storm")


def test_a_text_without_a_date_is_left_out_with_a_notice():
    documents = read_documents([("soon", "Rumour"), ("2024-03-01", "Sale"), (None, "Hunch")])
    assert documents.texts == ("Sale",)
    assert documents.notices == ('Left out 2 documents with no readable date, such as "Rumour".',)


def test_an_ambiguous_date_needs_its_order():
    with pytest.raises(InputError, match="more than one way"):
        read_documents([("03/04/2024", "Sale")])
    assert days(read_documents([("03/04/2024", "Sale")], date_order="dmy")) == ["2024-04-03"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"text": ["Sale", "Storm"]}), "no column of dates"),
        (b"id,text\n1,Sale\n2,Storm\n", "no column of dates"),
        (b"Just a remark.\nAnd another one.\n", "no column of dates"),
        (b"date,sales\n2024-03-01,5\n2024-03-02,6\n", "no column of text"),
        (["Sale", "Storm"], "needs a date and a text"),
        (7, "needs a date and a text"),
        (b"", "empty"),
        ("missing.csv", "Can't open"),
    ],
)
def test_what_is_not_documents_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_documents(source)


@pytest.mark.parametrize("source", [[], b"date,text\n", [("2024-03-01", "NA")], [("2024-03-01", None)]])
def test_no_documents_is_not_an_error(source):
    documents = read_documents(source)
    assert len(documents.until(series())) == 0
    assert "no documents" in documents.notices[-1]


def test_rows_count_from_one_only_where_they_number_the_table_so(read):
    numbered = read("date,data,cols\n1,.,channel1\n2,Shares fall hard,channel1\n3,Shares rise,channel1\n")
    assert (numbered.rows.tolist(), numbered.times) == ([1, 2], None)
    assert "first point as row 1" in numbered.notices[0]
    assert steps([1, 4, 5, 1200], Series("x", np.zeros(5))) == [1, 4, 5, 5]
    assert read_documents([(1200, "Sale"), (1300, "Storm")]).rows.tolist() == [1200, 1300]
    assert read_documents(pd.DataFrame({"text": ["Sale", "Storm"]}, index=[7, 3])).rows.tolist() == [3, 7]


def test_a_dated_point_stands_for_its_whole_day():
    dates = ["2024-02-29 23:59", "2024-03-01 00:00", "2024-03-01 15:00", "2024-03-05 23:59", "2024-03-06 00:00"]
    assert steps(dates, series()) == [-1, 0, 0, 4, 5]


def test_a_document_later_in_the_last_month_is_after_the_origin():
    dates = ["2024-01-15", "2024-02-01", "2024-03-01", "2024-03-15"]
    assert steps(dates, series("2024-01-01", 3, "MS")) == [1, 1, 2, 3]
    assert steps(dates, series("2024-01-31", 3, "ME")) == [-1, 1, 2, 2]


def test_on_a_finer_series_a_date_is_its_first_point_and_a_time_is_exact():
    dates = ["2024-03-01", "2024-03-01 08:00", "2024-03-02", "2024-03-02 09:00", "2024-03-02 09:01", "2024-03-03"]
    assert steps(dates, series("2024-03-01 09:00", 5, "6h")) == [0, -1, 3, 4, 5, 5]


def test_a_whole_year_or_month_is_known_at_its_end_on_a_finer_series():
    assert steps([2021, 2022, 2023], series("2020-01-01", 3, "YS")) == [1, 2, 3]
    assert steps([2021, 2022], series("2021-01-01", 18, "MS")) == [12, 18]
    assert steps(["2024-02", "2024-03"], series("2024-02-01", 2, "MS")) == [0, 1]
    assert steps(["2024-02", "2024-03"], series("2024-02-01", 40)) == [28, 40]
    assert steps(pd.period_range("2024-02", periods=2, freq="M"), series("2024-02-01", 40)) == [28, 40]
    assert steps(["2024-W09", "2024-W10"], series("2024-03-01", 5)) == [2, 5]
    assert steps(["2024-02-01", "2024-03-01"], series("2024-02-01", 40)) == [0, 29]


def test_zoned_documents_meet_a_file_with_one_offset_at_the_instant():
    points = read_series(b"time,x\n" + b"".join(b"2024-03-01T%d:00:00+02:00,1\n" % hour for hour in range(10, 15)))["x"]
    assert str(points.times[0]) == "2024-03-01 10:00:00"
    assert steps(["2024-03-01T10:00:00Z"], points) == [2]
    assert steps(["2024-03-01 10:00"], points) == [0]


def test_zones_are_compared_by_the_instant():
    dates = ["2024-03-05T14:00:00Z", "2024-03-05T16:00:00Z"]
    assert steps(dates, series(zone="Asia/Tokyo")) == [4, 5]
    assert steps(dates, series()) == [4, 4]
    assert steps(dates, series("2024-03-05 08:00", 3, "h", "America/New_York")) == [1, 3]
    mixed = ["2024-03-05T23:00:00+09:00", "2024-03-05T11:00:00-05:00"]
    assert steps(mixed, series("2024-03-05 14:00", 2, "h", "UTC")) == [0, 2]


def test_a_clock_time_that_occurs_twice_is_the_later_one():
    assert steps(["2024-10-27 02:00"], series("2024-10-27 00:00", 5, "h", "Europe/Berlin")) == [3]


def test_dates_need_a_series_with_times():
    with pytest.raises(InputError, match='"x" has no times'):
        steps(["2024-03-01"], Series("x", np.zeros(3)))


def test_until_keeps_the_past():
    documents = read_documents([("2020-01-05", "Old"), ("2024-03-05", "Last"), ("2024-03-06", "Next")]).until(series())
    assert (documents.texts, days(documents)) == (("Old", "Last"), ["2020-01-05", "2024-03-05"])


def test_texts_are_ranked_by_cosine_without_repeats():
    texts = ["rain", "oil oil oil tax tax tax", "oil", "oil ", "oil oil rain"]
    assert most_relevant(texts, "oil", Embed(), limit=3) == [2, 4, 1]
    assert most_relevant([], "oil", Embed()) == []


def test_ranking_embeds_once_and_only_what_is_in_range():
    pairs = [("2024-03-01", "early oil"), ("2024-03-01", "early tax"), ("2024-03-06", "future oil")]
    pairs += [("2024-03-06", "future tax"), *(("2024-03-05", "oil" + " tax" * count) for count in range(6, -1, -1))]
    embed = Embed()
    assert ranked_by_step(read_documents(pairs), series(), "oil", embed, first=3) == [[], [8, 7, 6, 5, 4]]
    (call,) = embed.calls
    assert call == sorted(call, key=len)
    assert not any("early" in text or "future" in text for text in call)
