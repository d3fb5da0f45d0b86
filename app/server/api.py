"""The routes."""

import time
from collections.abc import Callable, Coroutine
from importlib.metadata import version
from typing import Any, TypeVar

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from chatts_mm.app.server import tasks
from chatts_mm.app.server.completions import Completion
from chatts_mm.app.server.conversations import Conversation, Conversations
from chatts_mm.app.server.failures import refusal
from chatts_mm.app.server.guard import Guard
from chatts_mm.app.server.page import POLICY, page
from chatts_mm.app.server.schemas import (
    ChatRequest,
    DetectRequest,
    EditRequest,
    ForecastRequest,
    GenerateRequest,
    Task,
)
from chatts_mm.app.server.settings import Settings
from chatts_mm.app.server.workers import EVENTS, Job, Pieces, Workers
from chatts_mm.assistant import Assistant
from chatts_mm.errors import EngineUnavailable, InputError

T = TypeVar("T", bound=Task)
_JSON = "application/json"
_CPU = {"type": "timeseries", "name": "cpu", "timeseries": [21, 22, 20, 23, 21, 95, 22, 20, None, 23, 21, 22]}
_QUESTION = {"role": "user", "content": [{"type": "text", "text": "When did cpu peak?"}, _CPU]}


class Failure(BaseModel):
    """`error` has a message, a type, a param and a code, as OpenAI's does."""

    error: dict[str, str | None]


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Unlike `json.loads`, it refuses lone surrogates and deep nesting."""
        try:
            return from_json(await self.body(), cache_strings="keys")
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON: {error}.") from None


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return strictly


def create_app(bot: Assistant, settings: Settings, workers: Workers) -> FastAPI:
    app = FastAPI(
        title="chatts-mm",
        version=version("chatts-mm"),
        description="Ask a time series a question over OpenAI's protocol; generate, edit, forecast and detect.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError, Exception), _refuse),
    )
    app.add_middleware(Guard, settings=settings)
    # The guard checks the key. This only describes it.
    keyed = [Depends(HTTPBearer(auto_error=False))] if settings.api_key else []
    failures: dict[int | str, dict[str, Any]] = {"4XX": {"model": Failure}, 503: {"model": Failure}}
    router = APIRouter(prefix="/v1", route_class=_StrictRoute, dependencies=keyed, responses=failures)
    _add_openai(router, bot, settings, workers)
    _add_tasks(router, bot, workers)
    app.include_router(router)

    @app.get("/health", responses={503: {"model": Failure}})
    async def health() -> Response:
        """200 once the model is ready, and 503 while its engine is down. It needs no key."""
        try:
            if remote := bot.remote:
                await run_in_threadpool(remote.check)
        except (EngineUnavailable, InputError) as error:
            return refusal(EngineUnavailable(error))
        return JSONResponse({"status": "ok"})

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(page(app.openapi()), headers={"Content-Security-Policy": POLICY})

    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal(error)


def _example(**body: Any) -> dict[str, Any]:
    return {"requestBody": {"content": {_JSON: {"example": body}}}}


def _add_openai(router: APIRouter, bot: Assistant, settings: Settings, workers: Workers) -> None:
    cache = Conversations(settings.conversations)
    card = {"id": settings.name, "object": "model", "created": int(time.time()), "owned_by": "chatts-mm"}

    @router.post("/chat/completions", openapi_extra=_example(model=settings.name, messages=[_QUESTION]))
    async def chat_completions(request: ChatRequest) -> Response:
        """As OpenAI defines it. The response, or its last chunk, also has evidence, calls, notices and series."""

        def work() -> Pieces:
            completion = Completion(Conversation(bot, cache, request), request, settings.name)
            return completion.chunks() if request.stream else completion.whole()

        return Job(workers, work, EVENTS if request.stream else _JSON)

    @router.get("/models")
    async def models() -> dict[str, Any]:
        """The one model."""
        return {"object": "list", "data": [card]}

    @router.get("/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        """The model, by its name."""
        if name != settings.name:
            raise HTTPException(404, f'The only model is "{settings.name}".')
        return card


def _add_tasks(router: APIRouter, bot: Assistant, workers: Workers) -> None:
    def job(run: Callable[[Assistant, T], str], task: T) -> Response:
        def work() -> Pieces:
            yield run(bot, task)

        return Job(workers, work, "text/csv" if task.format == "csv" else _JSON)

    @router.post("/generate", openapi_extra=_example(description="a slow rise with a dip near the end", length=64))
    async def generate(task: GenerateRequest) -> Response:
        """New series. Gives names, times, values by sample and variable, call, notes and notices."""
        return job(tasks.generate, task)

    @router.post("/edit", openapi_extra=_example(data=[_CPU], instruction="double it"))
    async def edit(task: EditRequest) -> Response:
        """The data, changed by words. Gives what generate gives."""
        return job(tasks.edit, task)

    @router.post("/forecast", openapi_extra=_example(data=[_CPU], horizon=4, anchors=[[4, 30, 35]]))
    async def forecast(task: ForecastRequest) -> Response:
        """Gives names, times, quantiles, the sample paths as values, guidance, notes and notices."""
        return job(tasks.forecast, task)

    @router.post("/detect", openapi_extra=_example(data=[_CPU]))
    async def detect(task: DetectRequest) -> Response:
        """Gives intervals, the most serious first, and scores, threshold, times, rules, notes and notices."""
        return job(tasks.detect, task)
