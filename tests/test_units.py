import subprocess
import sys
from functools import cache

import pytest

from chatts_mm import units
from chatts_mm.errors import InputError
from chatts_mm.units import convert, convertible


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (1, "GiB", "MiB", 1024),
        (1, "GB", "mb", 1000),
        (2, "gigabytes", "Bytes", 2e9),
        (1500, "Wh", "kwh", 1.5),
        (1, "MW", "mW", 1e9),
        (100, "°C", "fahrenheit", 212),
        (32, "degrees Fahrenheit", "celsius", 0),
        (0, "degC", "K", 273.15),
        (10, "C", "deg F", 50),
        (1500, "ms", "seconds", 1.5),
        (90, "min", "Hours", 1.5),
        (50, "%", "fraction", 0.5),
        (36, "km/h", "m/s", 10),
        (1, "mph", "kilometers per hour", 1.609344),
        (8, "Mbps", "MB/s", 1),
        (8, "Mb/s", "MBps", 1),
        (1, "kW/m2", "W/m²", 1000),
        (1, "g/m**3", "mg/m³", 1000),
        (1000, "hPa", "bar", 1),
        (3, "widgets", "widgets", 3),
    ],
)
def test_converts_everyday_spellings(value, source, target, expected):
    assert convertible(source, target)
    assert convert([value], source, target) == pytest.approx([expected], abs=1e-9)


@pytest.mark.parametrize(("source", "target"), [("kg", "m"), ("GiB", "%"), ("deg", "%"), ("kW", "kWh")])
def test_refuses_units_of_different_things(source, target):
    assert not convertible(source, target)
    with pytest.raises(InputError, match="measure different things"):
        convert([1], source, target)


@pytest.mark.parametrize("spelling", ["widgets", "", "$", "9**9**9", "m/"])
def test_names_an_unknown_unit(spelling):
    assert not convertible(spelling, "m")
    with pytest.raises(InputError, match="is not a known unit"):
        convert([1], spelling, "m")


def test_converts_where_the_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr(units, "_built_registry", cache(units._built_registry.__wrapped__))
    monkeypatch.setattr(units, "_parse", units._parse.__wrapped__)
    assert convert([1], "GiB", "MiB") == [1024]


def test_equal_spellings_do_not_load_pint():
    code = "import sys, chatts_mm.units as u; u.convert([1], 'GiB', 'GiB'); sys.exit('pint' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
