"""Options that several commands share, and the assistant that they describe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chatts_mm.model.engine_names import EngineName

if TYPE_CHECKING:
    from chatts_mm.assistant import Assistant

File = Annotated[str, Argument(help="CSV, TSV, Excel, Parquet or JSON; - for standard input.")]
Columns = Annotated[str | None, Option(help="Use only these series, separated by commas.", metavar="A,B")]
DateOrder = Annotated[str | None, Option(help="dmy, mdy or ymd, for dates such as 01/02/2024.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, for numbers such as 1,234.")]
Sheet = Annotated[str | None, Option(help="The sheet of an Excel file.")]
Encoding = Annotated[str | None, Option(help="A code page such as cp1251 or gb18030. Unicode and Western are found.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Model = Annotated[str | None, Option(help="A checkpoint folder or hub name, in place of the bundled one.")]
Engine = Annotated[EngineName, Option(help="What runs the language model. local is the best one in this process.")]
VllmUrl = Annotated[
    str | None, Option(metavar="URL", help="Use this running vLLM server. Any key goes in CHATTS_MM_VLLM_KEY.")
]
VllmOptions = Annotated[
    str | None, Option(metavar="TEXT", help='With --engine vllm, for vllm serve: "--tensor-parallel-size 2".')
]
Measure = Annotated[bool, Option(help="Without measurements, figures are the model's estimates.")]
Temperature = Annotated[float, Option(min=0, help="Above 0, answers are sampled.")]
Output = Annotated[Path | None, Option("--output", "-o", dir_okay=False, help="Write to this file.")]
Plot = Annotated[Path | None, Option(dir_okay=False, help="Save a plot as well.")]
Seed = Annotated[int, Option(help="The same seed gives the same series.")]
Documents = Annotated[Path | None, Option(dir_okay=False, help="Dated texts: a file with a date and a text column.")]


def assistant(model: str | None, engine: str, vllm_url: str | None, vllm_options: str | None) -> "Assistant":
    from chatts_mm.assistant import Assistant

    return Assistant.from_pretrained(model, engine=engine, vllm_url=vllm_url, vllm_options=vllm_options or ())
