"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[str, Argument(help="CSV, TSV, Excel, Parquet or JSON; - for standard input.")]
Columns = Annotated[str | None, Option(help="Use only these series, separated by commas.", metavar="A,B")]
DateOrder = Annotated[str | None, Option(help="dmy, mdy or ymd, for dates such as 01/02/2024.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, for numbers such as 1,234.")]
Sheet = Annotated[str | None, Option(help="The sheet of an Excel file.")]
Encoding = Annotated[str | None, Option(help="A code page such as cp1251 or gb18030. Unicode and Western are found.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Model = Annotated[str | None, Option(help="A checkpoint folder or hub name, in place of the bundled one.")]
Measure = Annotated[bool, Option(help="Without measurements, figures are the model's estimates.")]
Temperature = Annotated[float, Option(min=0, help="Above 0, answers are sampled.")]
Output = Annotated[Path | None, Option("--output", "-o", dir_okay=False, help="Write to this file.")]
Plot = Annotated[Path | None, Option(dir_okay=False, help="Save a plot as well.")]
Seed = Annotated[int, Option(help="The same seed gives the same series.")]
Documents = Annotated[Path | None, Option(dir_okay=False, help="Dated texts: a file with a date and a text column.")]
