"""Sends one request once, through pydantic-ai."""

from __future__ import annotations

import re
import weakref
from concurrent.futures import Future
from functools import cache
from threading import Thread

import anyio
from anyio.abc import TaskStatus
from anyio.from_thread import BlockingPortal
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from truegreen.models.base import Reply, Request
from truegreen.models.remote import providers
from truegreen.models.remote.endpoint import Endpoint
from truegreen.models.remote.failures import Cause, Failure, http_failure
from truegreen.models.remote.history import text_of, to_history, to_native
from truegreen.models.screening import screen
from truegreen.models.text_calls import RawCall
from truegreen.models.tokens import count_usage
from truegreen.record.usage import Usage

# A connection can die silently, so a try that takes longer than this is made again.
TRY_SECONDS = 900.0
# Anthropic requires a limit on the reply. Its client's default is the model's maximum, dollars a request.
ANTHROPIC_OUTPUT_TOKENS = 20_000
_CACHING_ON_REQUEST = ("anthropic", "bedrock", "openrouter")
# pydantic-ai knows these from each provider's own error codes.
_CAUSES = {
    exceptions.ModelQuotaExceededError: Cause.CREDIT,
    exceptions.ModelContextWindowExceededError: Cause.TOO_LONG,
    exceptions.ModelAuthenticationError: Cause.KEY,
}


@cache
def _portal() -> BlockingPortal:
    """An event loop in a thread of its own, so that callers may be any thread, async ones too."""
    started: Future[BlockingPortal] = Future()

    async def serve() -> None:
        async with BlockingPortal() as portal:
            started.set_result(portal)
            await portal.sleep_until_stopped()

    # Not `start_blocking_portal`: left open, it prints a traceback as the interpreter ends.
    Thread(target=anyio.run, args=(serve,), daemon=True).start()
    return started.result()


async def _keep_open(model: Model, task_status: TaskStatus[None]) -> None:
    async with model:
        task_status.started()
        await anyio.sleep_forever()


class Client:
    def __init__(self, endpoint: Endpoint, api: str) -> None:
        self.endpoint, self.api = endpoint, api
        model = self._model = providers.build(endpoint, api)
        # One HTTP client serves all requests: a new one reads every certificate, and shakes hands again.
        self._portal = _portal()
        weakref.finalize(self, self._portal.start_task(_keep_open, model)[0].cancel).atexit = False
        self.context_tokens = model.context_window
        self._name, self._provider, self._url = model.model_name, model.system, model.base_url

    def price(self, usage: RequestUsage) -> float | None:
        priced = ModelResponse(
            [], usage=usage, model_name=self._name, provider_name=self._provider, provider_url=self._url
        )
        try:
            return float(priced.cost().total_price)
        except (LookupError, ValueError):
            return None

    def send(self, request: Request, seconds: float) -> Reply:
        sent = self._portal.start_task_soon(_request, self._model, request, self._settings(request, seconds))
        try:
            response = sent.result()
        except exceptions.ModelEmptyResponseError:
            response = ModelResponse([])
        # The clients trust the shape of a reply, so a wrong one can surface as any error.
        except Exception as error:
            raise _failure(error) from None
        finally:
            sent.cancel()  # after Ctrl-C, nobody waits for the reply
        return self._reply(request, response)

    def _settings(self, request: Request, seconds: float) -> ModelSettings:
        seconds = min(seconds, TRY_SECONDS)
        settings = ModelSettings(max_retries=0, timeout=seconds, request_timeout=seconds, cache=True)
        if request.temperature is not None:
            settings["temperature"] = request.temperature
        if request.max_output_tokens or self._provider == "anthropic":
            settings["max_tokens"] = request.max_output_tokens or ANTHROPIC_OUTPUT_TOKENS
        return settings

    def _reply(self, request: Request, response: ModelResponse) -> Reply:
        # A filter or an error ends a reply as abruptly as the length limit does.
        truncated = response.finish_reason in ("length", "content_filter", "error")
        calls = [RawCall(part.tool_name, part.args, part.tool_call_id) for part in response.tool_calls]
        message, faults = screen(text_of(response), calls, request.tools, truncated=truncated)
        filtered = response.finish_reason == "content_filter"
        return Reply(
            message=message.model_copy(update={"native": to_native(response, message)}),
            usage=self._usage(request, response),
            faults=faults,
            truncated=truncated,
            warnings=(f"A content filter stopped a reply of {self.endpoint}.",) if filtered else (),
        )

    def _usage(self, request: Request, response: ModelResponse) -> Usage:
        counted = response.usage
        written = "".join(
            [response.thinking or "", text_of(response), *(str(c.args) for c in response.tool_calls)]
        )
        usage = count_usage(request, written, counted.input_tokens, counted.output_tokens)
        if usage.estimated:
            return usage
        cost = self.price(counted) if counted.cost is None else float(counted.cost)
        return usage.model_copy(update={"cached_tokens": counted.cache_read_tokens, "cost_usd": cost})


async def _request(model: Model, request: Request, settings: ModelSettings) -> ModelResponse:
    tools = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.parameters)
        for tool in request.tools
    ]
    parameters = ModelRequestParameters(function_tools=tools)
    marks = model.system in _CACHING_ON_REQUEST or model.profile.get(
        "openai_supports_prompt_cache_breakpoints"
    )
    history = to_history(request, marks_prefix=bool(marks) and any(m.ends_prefix for m in request.messages))
    return await model_request(model, history, model_settings=settings, model_request_parameters=parameters)


def _failure(error: Exception) -> Failure:
    if isinstance(error, exceptions.ModelHTTPError):
        failure = http_failure(error.status_code, error.body, error.retry_after)
        failure.cause = next((c for kind, c in _CAUSES.items() if isinstance(error, kind)), failure.cause)
        return failure
    # The client itself refuses what it knows that the model would.
    if isinstance(error, exceptions.UserError | exceptions.ModelRequestRejectedError):
        return Failure(Cause.REFUSED, str(error))
    root: BaseException = error
    while root.__cause__ and not _is_connect_error(root):
        root = root.__cause__
    detail = re.sub(r"\n.*", "", str(root), flags=re.DOTALL) or type(root).__name__
    return Failure(Cause.UNREACHABLE if _is_connect_error(root) else Cause.PASSING, detail)


def _is_connect_error(error: BaseException) -> bool:
    # By name, because the providers' clients use several HTTP libraries.
    return type(error).__name__ in ("ConnectError", "ConnectTimeout")
