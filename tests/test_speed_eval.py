import sys

import pytest

from chatts_mm import InputError, read_series
from chatts_mm.eval.speed import baselines
from chatts_mm.eval.speed.clocks import Timing, command, summary, timed
from chatts_mm.eval.speed.jobs import NAMES, Job


def test_a_command_is_timed_to_its_first_text_and_its_memory_is_seen():
    code = "import time; held = b'x' * 200_000_000; print(input(), flush=True); time.sleep(0.2)"
    timing = command([sys.executable, "-c", code], "hello")
    assert timing.text.strip() == "hello" and 0 < timing.first < timing.seconds and 200 < timing.megabytes < 260
    with pytest.raises(InputError, match="failed: no good"):
        command([sys.executable, "-c", "raise SystemExit('no good')"])


def test_a_stream_is_read_to_its_end_and_runs_are_summed_up_by_their_median():
    assert timed(lambda: iter("abc")).text == "abc" and timed(lambda: "abc").first is None
    runs = [Timing(1, 0.5, 10), Timing(9, 0.7, 30), Timing(2, 0.6, 20)]
    assert summary(runs) == {"first_token_s": 0.6, "seconds": 2, "mb": 30}


def test_each_job_has_its_own_data_which_both_sides_read_alike(tmp_path):
    first, second = (Job("read", tmp_path, 10, seed) for seed in (1, 2))
    ours, theirs = read_series(first.file), baselines.read(first)
    assert ours.names == list(NAMES) and len(theirs) == 10_000 and (ours["cpu"].values == theirs["cpu"]).all()
    assert (ours["cpu"].values != read_series(second.file)["cpu"].values).mean() > 0.99
