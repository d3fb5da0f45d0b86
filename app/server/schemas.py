"""What a request may hold. No field is ever a path or a URL."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictFloat,
    StrictInt,
    Tag,
    model_validator,
)

from chatts_mm.forecasting import COUNT
from chatts_mm.forecasting.guidance import Guidance
from chatts_mm.reading.limits import MAX_POINTS, MAX_SERIES

MAX_MESSAGES = 1_000
MAX_RULES_CHARACTERS = 50_000

Name = Annotated[str, Field(max_length=1_000)]
Whole = Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)]


class TextPart(BaseModel):
    """Words. Each <ts><ts/> in them stands for the next of the message's series."""

    type: Literal["text"] = "text"
    text: str


class SeriesPart(BaseModel):
    """One series."""

    type: Literal["timeseries"] = "timeseries"
    timeseries: list[StrictFloat | None] = Field(
        min_length=1, max_length=MAX_POINTS, fail_fast=True, description="Oldest first, and null where missing."
    )
    name: Name | None = Field(None, description='It may give a unit, as in "cpu (%)".')
    timestamps: Annotated[list[str | StrictFloat | None], Field(fail_fast=True)] | None = Field(
        None, description="One for each value: dates as text, or Unix times."
    )

    @model_validator(mode="after")
    def _has_a_time_for_each_value(self) -> Self:
        if self.timestamps is not None and len(self.timestamps) != len(self.timeseries):
            raise ValueError(f"{len(self.timeseries):,} values need as many timestamps, not {len(self.timestamps):,}")
        return self


class File(BaseModel):
    """CSV, TSV, Excel, Parquet or JSON."""

    file_data: str = Field(description="A base64 data URL.")
    filename: Name | None = Field(None, description="Only a title: no file of this name is opened.")

    @model_validator(mode="before")
    @classmethod
    def _is_sent_whole(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("file_data") is None:
            raise ValueError("this server stores and fetches no files, so send the bytes in file_data as base64")
        return given


class FilePart(BaseModel):
    """A file, as OpenAI defines the part."""

    type: Literal["file"] = "file"
    file: File


def _kind(part: Any) -> str | None:
    """ChatTS's clients leave the type out."""
    if not isinstance(part, dict):
        return getattr(part, "type", None)
    return str(part.get("type") or next((key for key in ("timeseries", "file", "text") if key in part), None))


def _one_of(kinds: str) -> Discriminator:
    return Discriminator(_kind, custom_error_type="part", custom_error_message=f"a part is an object of type {kinds}")


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, dict | str) else given


def _as_parts(content: Any) -> Any:
    return [] if content is None else [{"text": content}] if isinstance(content, str) else content


_Series = Annotated[SeriesPart, Tag("timeseries")]
_File = Annotated[FilePart, Tag("file")]
DataPart = Annotated[_Series | _File, _one_of("timeseries or file")]
Part = Annotated[Annotated[TextPart, Tag("text")] | _Series | _File, _one_of("text, timeseries or file")]
Data = Annotated[list[DataPart], Field(min_length=1, max_length=MAX_SERIES, fail_fast=True), BeforeValidator(_listed)]
_Parts = Annotated[list[Part], Field(max_length=2 * MAX_SERIES + 1, fail_fast=True)]
_Stops = Annotated[list[Name], Field(max_length=16, fail_fast=True)]


class Document(BaseModel):
    """A dated text."""

    date: str | Whole = Field(description="A date, or a position from 0.")
    text: str


Documents = Annotated[
    Annotated[list[Document], Field(fail_fast=True), Tag("list")] | _File,
    Discriminator(lambda given: "list" if isinstance(given, list) else "file"),
]


class Reads(BaseModel):
    """How data is read, as on the command line."""

    columns: Annotated[list[Name], Field(max_length=MAX_SERIES, fail_fast=True)] | None = Field(
        None, description="Use only these series of each file."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="For dates such as 01/02/2024.")
    decimal: Literal[".", ","] | None = Field(None, description="For numbers such as 1,234.")
    sheet: Name | Whole | None = Field(None, description="Of an Excel file: its name, or its number from 1.")
    encoding: Name | None = Field(None, description="A code page such as cp1251.")


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[_Parts, BeforeValidator(_as_parts, json_schema_input_type=str | _Parts | None)] = []


class StreamOptions(BaseModel):
    include_usage: bool | None = Field(None, description="End with a chunk that has the usage and no choices.")


class ResponseFormat(BaseModel):
    type: Literal["text"]


class ChatRequest(Reads):
    """As OpenAI defines it. Other fields are ignored."""

    model: str | None = Field(None, description="Any name will do: the server has one model.")
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    stop: Annotated[_Stops | None, BeforeValidator(_listed, json_schema_input_type=str | _Stops | None)] = None
    max_tokens: Whole | None = Field(None, ge=1, description="Of the answer's text.")
    max_completion_tokens: Whole | None = Field(None, ge=1, description="Overrides max_tokens.")
    temperature: StrictFloat | None = Field(None, ge=0, le=2, description="By default 0, which is greedy.")
    seed: Whole | None = Field(None, description="For sampled words, generated series and forecasts.")
    measure: bool = Field(True, description="Without measurements, figures are the model's estimates.")
    documents: Documents | None = Field(None, description="For forecasts and findings to draw on.")
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    response_format: ResponseFormat | None = None
    tool_choice: Literal["none", "auto"] | None = Field(None, description="The model calls no client's tools.")


class Task(Reads):
    model_config = ConfigDict(extra="forbid")

    seed: Whole = 0
    format: Literal["json", "csv"] = Field("json", description="The CSV is the one that the command line writes.")


class GenerateRequest(Task):
    description: str = ""
    length: Whole | None = Field(None, description="Points in each; else as the description says, or 256.")
    count: Whole | None = Field(None, description="Samples; else as the description says, or 1.")
    like: Data | None = Field(None, description="Take the character, scale and clock of this data.")


class EditRequest(Task):
    data: Data
    instruction: str
    count: Whole = 1


_Anchors = Annotated[list[list[Any]], Field(max_length=100, fail_fast=True)]


class ForecastRequest(Task):
    data: Data
    horizon: Whole | Name = Field(12, description='Steps, or words such as "two weeks".')
    scenario: str | None = Field(None, description="What is going to happen, in words.")
    documents: Documents | None = None
    anchors: _Anchors | dict[str, _Anchors] | None = Field(
        None, description="Each is [step, low, high] or [step, low, high, confidence]. By name for several series."
    )
    guidance: Guidance | None = Field(None, description="An earlier response's, to use in the agents' place.")
    count: Whole = Field(COUNT, description="Sample paths.")


class DetectRequest(Task):
    data: Data
    documents: Documents | None = None
    rules: str | None = Field(None, max_length=MAX_RULES_CHARACTERS, description="Rules to test each incident by.")
