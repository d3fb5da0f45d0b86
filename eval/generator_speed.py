"""How many series the generator makes in a second of one core's time."""

import time

from chatts_mm.data_gen.generator import draw_series
from chatts_mm.dice import Dice
from chatts_mm.eval.report import Report


def evaluate(limit: int | None) -> Report:
    dice, count = Dice(0), limit or 30_000
    start = time.thread_time()
    for _ in range(count):
        draw_series(dice, 256)
    return Report({"series": count, "points": 256, "series_per_second": round(count / (time.thread_time() - start))})
