"""Questions about input that is short, odd, huge or awkwardly named, each with its right value."""

import subprocess
import sys


def test_plain_questions_import_no_slow_library(example):
    script = """
import sys
from chatts_mm import read_series
from chatts_mm.measure.grammar import parse_call
from chatts_mm.measure.runtime import Runtime

runtime = Runtime(read_series(sys.argv[1]), None)
calls = ["max cpu", "mean cpu|time weekends", "total requests|by day total", "ever cpu|above 90", "trend latency"]
for call in [*calls, "ever cpu|above 90 percent", "ever latency|above 200 ms", "correlate cpu; latency"]:
    assert runtime.run(parse_call(call), "Was it above 90 during the night?").evidence, call
slow = "scipy.stats scipy.signal scipy.optimize statsmodels pint matplotlib transformers torch"
print(*(name for name in slow.split() if name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, example], text=True).split() == []
