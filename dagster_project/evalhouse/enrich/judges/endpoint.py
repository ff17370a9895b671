"""One OpenAI-compatible endpoint. Every failure comes back as a reply without verdicts."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import Callable
from dataclasses import replace
from ipaddress import ip_address
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import msgspec
import openai

from evalhouse.core.config.judge import Judge
from evalhouse.core.errors import EvalhouseError
from evalhouse.enrich.judges.questions import Call
from evalhouse.enrich.judges.truncation import truncation
from evalhouse.enrich.judges.verdicts import HTTP_ERROR, Reply

_USUAL_KEY_VARIABLE = "OPENAI_API_KEY"
_PATH = "/chat/completions"
_NO_KEY = "no-key-needed"
_CONNECT_SECONDS = 5
_LONGEST_ERROR = 300
_FORMAT_WORDS = ("response_format", "json_schema", "json_object", "structured output")
_EMPTY_ACCOUNT = re.compile(
    r"insufficient[ _](quota|balance|credits|funds)|exceeded_current_quota|credit balance"
    r"|billing_(hard_limit|not_active)",
    re.IGNORECASE,
)
# Some servers answer 400 or 403 to a wrong key or model, which is no fault of the call.
_KEY = r"(api[ _-]?key|(access|auth|bearer)[ _]token|subscription key|credentials)"
_WRONG_SETTING = re.compile(
    rf"{_KEY}.{{0,20}}(not valid|invalid|incorrect|expired|missing|not found|revoked)"
    rf"|(valid|incorrect|wrong|bad|expired|missing)\b.{{0,12}}{_KEY}|invalid_api_key"
    r"|authentication[ _](error|failed)|unauthenticated|unauthorized"
    r"|model[ _]not[ _]found|(invalid|unknown)[ _]model",
    re.IGNORECASE,
)

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None


class _Part(msgspec.Struct):
    type: str = "text"
    text: Any = None


class _Message(msgspec.Struct):
    content: str | list[str | _Part] | None = None
    refusal: str | None = None

    @property
    def parts(self) -> list[_Part]:
        listed = self.content if isinstance(self.content, list) else [self.content or ""]
        return [_Part(text=each) if isinstance(each, str) else each for each in listed]

    @property
    def text(self) -> str:
        """The answer, without any part that holds reasoning."""
        texts = (each.text for each in self.parts if each.type in ("text", "output_text"))
        return "".join(each for each in texts if isinstance(each, str))

    @property
    def is_refusal(self) -> bool:
        return bool(self.refusal) or any(each.type == "refusal" for each in self.parts)


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: _Tokens = None
    completion_tokens: _Tokens = None
    total_tokens: _Tokens = None

    @property
    def output_tokens(self) -> int | None:
        """With thinking tokens, which some servers bill but count in the total alone."""
        if not self.total_tokens or self.prompt_tokens is None:
            return self.completion_tokens
        return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    usage: _Usage | None = None


def api_key(judge: Judge) -> str:
    """Read the endpoint's key from the environment.

    A server on this machine or on plain HTTP needs none, unless the config names a variable.
    """
    name = judge.api_key_env or _USUAL_KEY_VARIABLE
    key = os.environ.get(name, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise EvalhouseError(f"The judge's key in {name} holds characters that no key has.")
    if not key and (judge.api_key_env or not _is_local(judge.base_url or "")):
        raise EvalhouseError(
            f"The judge needs a key, and the environment variable {name} is not set. Set it, or "
            "name another in judge.api_key_env."
        )
    return key or _NO_KEY


def _is_local(url: str) -> bool:
    address = urlsplit(url)
    try:
        return address.scheme == "http" or ip_address(address.hostname or "").is_loopback
    except ValueError:
        return address.hostname == "localhost"


class _LostReplyError(openai.OpenAIError):
    """A call reached the server, which may bill it. The client leaves this kind to its caller."""


class _Http(openai.DefaultAsyncHttpxClient):
    """Paces every attempt, retries included, and talks to nothing but the address it is given."""

    def __init__(self, judge: Judge) -> None:
        verify = ssl.create_default_context()
        super().__init__(follow_redirects=False, trust_env=False, verify=verify)
        self._seconds = judge.timeout_seconds
        self._gap = 60 / judge.requests_per_minute if judge.requests_per_minute else 0.0
        self._next_turn = 0.0

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        now = time.monotonic()
        turn = max(now, self._next_turn)
        self._next_turn = turn + self._gap
        await asyncio.sleep(turn - now)
        try:
            # The client's own timeout restarts with every byte, so a trickle would never end.
            async with asyncio.timeout(self._seconds):
                response = await super().send(request, **options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            raise
        except (TimeoutError, httpx2.TimeoutException):
            said = f"No reply within {self._seconds:g} s (judge.timeout_seconds)."
            raise _LostReplyError(said) from None
        except httpx2.RequestError:
            raise _LostReplyError("The connection broke before the reply was whole.") from None
        if response.is_error and _EMPTY_ACCOUNT.search(response.text):
            response.headers["x-should-retry"] = "false"  # or the client takes it for a rate limit
        return response


class Endpoint:
    """The judge's server.

    It is asked for every option that makes verdicts steady. One that it refuses is dropped.
    """

    def __init__(self, judge: Judge, key: str) -> None:
        self._judge = judge
        # The API key and what replaces it in a reply. A short key is a placeholder, and stays.
        self._hiding = (key.encode(), b"[key]") if len(key) >= 12 else (b"", b"")
        self._refused: set[str] = set()
        address = urlsplit(judge.base_url or "")
        self._client = openai.AsyncOpenAI(
            base_url=address._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(address.query, keep_blank_values=True)),
            api_key=key,
            max_retries=judge.retries,
            timeout=openai.Timeout(None, connect=min(_CONNECT_SECONDS, judge.timeout_seconds)),
            http_client=_Http(judge),
        )

    async def close(self) -> None:
        await self._client.close()

    async def ask(self, call: Call, may_repeat: Callable[[Call], bool] = lambda _: True) -> Reply:
        """Send one call. `may_repeat` is asked before each retry that could be billed again."""
        repeats = 0
        while True:
            body = self._body(call)
            try:
                # The typed method would spend more time checking the body than sending it.
                response = await self._client.post(_PATH, body=body, cast_to=httpx2.Response)
            except openai.APIStatusError as error:
                if not (refused := _refused_option(error, body)):
                    return self._failure(error)
                self._refused.add(refused)
            except openai.APIConnectionError:
                said = f"Cannot connect to {urlsplit(self._judge.base_url or '').netloc}."
                return Reply(error=said, is_outage=True, is_fatal=True, is_billable=False)
            except _LostReplyError as error:
                repeats += 1
                if repeats > self._judge.retries or not may_repeat(call):
                    return Reply(error=str(error), is_outage=True)
            else:
                return _read(call, response.content.replace(*self._hiding))

    def _body(self, call: Call) -> dict[str, Any]:
        refused, question = self._refused, call.question
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        body = {name: value for name, value in question.sampling.items() if name not in refused}
        body |= {"model": self._judge.model, "messages": call.messages}
        body[limit] = self._judge.max_output_tokens
        schema = {"name": "verdict", "strict": True, "schema": question.schema}
        formats = ({"type": "json_schema", "json_schema": schema}, {"type": "json_object"})
        if accepted := [each for each in formats if each["type"] not in refused]:
            body["response_format"] = accepted[0]
        return body

    def _failure(self, error: openai.APIStatusError) -> Reply:
        status = error.status_code
        said = " ".join(
            error.response.content.replace(*self._hiding).decode(errors="replace").split()
        )
        is_fatal = status < 400 or status in (401, 402, 404) or bool(_EMPTY_ACCOUNT.search(said))
        is_fatal |= status in (400, 403, 422) and bool(_WRONG_SETTING.search(said[:_LONGEST_ERROR]))
        advice = "Redirects are not followed: set judge.base_url. " if status < 400 else ""
        return Reply(
            error=f"{HTTP_ERROR} {status}. {advice}{said[:_LONGEST_ERROR]}".strip(),
            is_outage=is_fatal or status >= 500 or status in (403, 408, 409, 429),
            is_fatal=is_fatal,
            is_billable=False,
        )


def _refused_option(error: openai.APIStatusError, body: dict[str, Any]) -> str | None:
    """The option of this call that the error is about, if it is about one."""
    if error.status_code not in (400, 422):
        return None
    said = error.response.text.lower()
    if "response_format" in body and any(word in said for word in _FORMAT_WORDS):
        return str(body["response_format"]["type"])
    if "max_tokens" in body and (error.param == "max_tokens" or "max_completion_tokens" in said):
        return "max_tokens"
    options = ("temperature", "top_p", "seed", "reasoning_effort")
    return next((name for name in options if name in body and name in said), None)


def _read(call: Call, content: bytes) -> Reply:
    try:
        completion = msgspec.json.decode(content, type=_Completion)
    except (ValueError, RecursionError):
        return Reply(error="The endpoint's answer is not a chat completion.", is_outage=True)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    billed = Reply(input_tokens=usage.prompt_tokens, output_tokens=usage.output_tokens)
    if error := truncation(call, usage.prompt_tokens):
        return replace(billed, error=error, is_outage=True)  # so it is asked again once mended
    if choice.message.is_refusal or choice.finish_reason == "content_filter":
        return replace(billed, error="The judge refused to answer.")
    if choice.finish_reason == "length":
        return replace(billed, error="The reply was cut off. Raise judge.max_output_tokens.")
    verdicts, error = call.question.read(choice.message.text)
    return replace(billed, verdicts=verdicts, error=error)
