"""What went wrong with a model request, in words for the user."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from chatapp.lib.data import as_object
from chatapp.lib.text import clip
from chatapp.providers.kinds import HOSTED_TOOLS

LONGEST_DETAIL = 4_000
# A 424 has been reported for calls that the server did handle, and a 408, 409 or 5xx says nothing either way.
_REFUSALS = {301, 302, 307, 308, 400, 401, 402, 403, 404, 405, 413, 415, 422, 429}

_GONE = re.compile(r"\b(response|container)\b.{0,100} not found|\bcontainer\b.{0,100} expired", re.I)
_LOST_ITEM = re.compile(r"\bitem with id .{1,200} not found", re.I)
_LOST_FILE = re.compile(r"\bfiles?\b.{0,1000} (not found|expired)", re.I)
# llama.cpp says these with a 500.
_UNSUPPORTED = re.compile(r"not supported|not support\b|unsupported|requires --", re.I)
_RETRY_IN = re.compile(r"(?:retry after|try again in) (\d{1,6}(?:\.\d+)?) ?(ms|s)", re.I)
_OPTIONS = {
    "model": "model",
    "temperature": "temperature",
    "top_p": "top P",
    "max_output_tokens": "max output tokens",
    "reasoning": "reasoning effort",
    "reasoning.effort": "reasoning effort",
    "reasoning.summary": "reasoning effort",  # summaries are asked for only with an effort
}


@dataclass
class ModelError(Exception):
    message: str  # the cause, and a way to go on
    detail: str = ""  # the provider's own words
    refused: bool = False  # the request provably was not accepted, so it ran no tool
    bad_request: bool = False  # the history or its files may be to blame
    gone: bool = False  # the stored response that the request continued, or its container, no longer exists
    lost_file: bool = False  # an upload that the request named no longer exists
    too_long: bool = False  # for the model's context
    layer: str = "model"
    unreachable: str | None = None  # the label of a server that it could not list; "" if it did not say which
    code: str = ""
    param: str = ""  # the part of the request that the provider blames
    is_reported: bool = False  # the provider itself said that it failed, which a broken connection does not
    is_complaint: bool = False  # about how the request is made, so one that is made otherwise may pass
    is_filtered: bool = False  # under a content policy
    is_rate_limit: bool = False
    is_passing: bool = False  # the server was out of reach or not ready, so nothing was found out about it
    wait: float | None = None  # the seconds after which the provider asks to be tried again
    is_repeat: bool = False  # Sayso had made this request of its own accord, after another refusal
    retry_without: list[str] | None = None  # see `engine.request.refusals`

    @property
    def cause(self) -> str:
        """The first sentence, for places where the advice for a chat does not apply."""
        return self.message.partition(". ")[0].rstrip(".") + "."


@dataclass
class StaleRequest(ModelError):
    """This process was frozen before it sent a request, and others may have given up the approvals in it."""

    message: str = "Sayso was held up for too long just before sending the approval. Nothing was sent."
    refused: bool = True


_BY_STATUS = {
    401: "{name} did not accept the API key{number}. An admin can correct the key; then try again.",
    402: "{name} says that its quota is used up. An admin can check the billing; then try again.",
    403: "{name} does not allow this request with its API key{number}. Choose another model, or ask an admin.",
    404: "{name} does not know this model or address{number}. Choose another model, or ask an admin.",
    413: "The conversation is too large for {name}{number}. Send less, or choose another model.",
    429: "{name} is over its rate limit{number}. Wait {pause}, then try again.",
}
_FILTERED = "{name} stopped this under its content policy. Change the message, or choose another model."
_BY_CODE = {
    "insufficient_quota": _BY_STATUS[402],
    **dict.fromkeys(["rate_limit_exceeded", "too_many_requests", "429"], _BY_STATUS[429]),
    **dict.fromkeys(
        ["content_filter", "bio_policy", "misalignment_policy_violation", "image_content_policy_violation"], _FILTERED
    ),
}
# Few providers have a code for it.
_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|(maximum|exceed).{0,60}\b(context|prompt) (length|window|size)"
    r"|context (length|window|size).{0,40}(exceeded|overflow)|(prompt|input) is too long",
    re.IGNORECASE,
)


def _blamed(param: object, words: str) -> str:
    """The setting of the chat's that a refusal is about, if any."""
    if not str(param).startswith("tools"):
        return _OPTIONS.get(str(param), "")
    named = set(re.findall(r"\w+", re.sub(r"\bimage_gen\b", "image_generation", words)))
    return " and ".join(label.lower() for tool, label in HOSTED_TOOLS.items() if tool in named)


def _is_about_tools(error: dict[str, Any]) -> bool:
    is_too_many = error.get("code") == "array_above_max_length" and error.get("param") == "tools"
    return is_too_many or error.get("code") in ("invalid_function_parameters", "invalid_json_schema")


def _known(status: int | None, codes: list[str], words: str) -> str:
    """The message for a cause that has one. Some are not what their status or code says."""
    # A request with more tokens than a whole minute allows has the code of a rate limit, and at OpenAI its status.
    if status == 413 or words.startswith("Request too large for"):
        return _BY_STATUS[413]
    if words.startswith("Incorrect API key"):  # xAI's 400
        return _BY_STATUS[401]
    if "invalid_prompt" in codes and "usage policy" in words:  # other providers use the code for any bad request
        return _FILTERED
    return next((_BY_CODE[code] for code in codes if code in _BY_CODE), _BY_STATUS.get(status or 0, ""))


def _pause(seconds: float | None) -> str:
    if not seconds or seconds <= 1:
        return "a moment"
    return f"{math.ceil(seconds)} seconds" if seconds < 120 else f"{math.ceil(seconds / 60):,} minutes"


def _unwrap(error: dict[str, Any]) -> dict[str, Any]:
    """OpenRouter says only "Provider returned error", and passes on what that provider said as text."""
    raw = as_object(error.get("metadata")).get("raw")
    if not raw:
        return error
    try:
        said = as_object(json.loads(raw) if isinstance(raw, str) else raw)
    except (ValueError, RecursionError):
        said = {}
    cause = as_object(said.get("error")) or said
    kept = {key: cause[key] for key in ("code", "type", "param") if cause.get(key)}
    return {**error, **kept, "message": f"{error.get('message') or 'Error'}: {cause.get('message') or raw}"}


def _wait_in(words: str) -> float | None:
    if not (found := _RETRY_IN.search(words)):
        return None
    return float(found[1]) / (1000 if found[2].lower() == "ms" else 1)


def explain(
    name: str, error: Any, status: int | None = None, *, listing: str | None = None, wait: float | None = None
) -> ModelError:
    """Read an error object: the body of an HTTP error (with `status` and `wait`), or what a stream reported.

    `listing` is the label of a server whose tools the provider was listing at the time.
    """
    if not isinstance(error, dict):
        error = {"message": error or ""}
    is_invalid_in_stream = status is None and error.get("code") in (400, "400")
    error = _unwrap(error)
    words = str(error.get("message") or error.get("detail") or "")
    codes = [str(error.get(key)) for key in ("code", "type")]
    failure = ModelError("", clip(words, LONGEST_DETAIL), refused=status in _REFUSALS, is_reported=True)
    failure.code, failure.param = str(error.get("code") or ""), clip(str(error.get("param") or ""), 200)
    failure.wait = _wait_in(failure.detail) if wait is None else wait
    failure.gone = "previous_response_not_found" in codes or bool(_GONE.search(words))
    failure.lost_file = bool(_LOST_FILE.search(failure.detail))
    known, is_invalid = _known(status, codes, words), status in (400, 422)
    if status == 404 and _LOST_ITEM.search(failure.detail):  # it is about the history, not the address
        known, is_invalid = "", True
    too_long = known == _BY_STATUS[413] or (not known and _TOO_LONG.search(" ".join([*codes, failure.detail])))
    failure.is_rate_limit = known == _BY_STATUS[429]
    failure.is_passing = status in (429, 502, 503, 504)
    failure.is_filtered = known == _FILTERED
    is_invalid_in_stream |= status is None and any(code.startswith(("invalid_", "unsupported_")) for code in codes)
    is_unsupported = status in (None, 404, 500, 501) and bool(_UNSUPPORTED.search(failure.detail))
    has_other_cause = too_long or failure.gone or failure.lost_file or known not in ("", _BY_STATUS[404])
    failure.is_complaint = not has_other_cause and (status in (400, 404, 422) or is_invalid_in_stream or is_unsupported)
    number = f" ({status})" if status else ""
    said = known.format(name=name, number=number, pause=_pause(failure.wait))

    if status == 424 or "retrieving tool list" in words or (listing is not None and not known and not too_long):
        named = re.search(r"MCP server: '([\w-]+)'", words)
        failure.is_complaint = False
        failure.layer, failure.unreachable = "tool", named[1] if named else clip(listing or "", 40)
        server = f"the server “{failure.unreachable}”" if failure.unreachable else "one of this chat's servers"
        failure.message = (
            f"{name} could not reach {server}{number}. Try again, or switch that server off for this chat."
        )
    elif too_long:
        failure.too_long = True
        failure.message = said or (
            "The message is too long for this model, with its files and tools. Send less, or choose another model."
        )
    elif known:
        failure.bad_request = is_invalid and known == _FILTERED  # it may be about an image
        failure.message = said
    elif _is_about_tools(error):
        failure.message = (
            f"{name} refused this chat's tools{number}: there are too many, or it cannot take one of them. "
            "Switch some off, then try again."
        )
    elif is_invalid and not (failure.gone or failure.lost_file) and (option := _blamed(error.get("param"), words)):
        failure.message = f"{name} refused the request{number} for the chat's {option}. Change that, then try again."
    elif failure.refused or (is_unsupported and status):
        failure.bad_request = is_invalid or is_unsupported
        failure.message = f"{name} refused the request{number}. Try again, or choose another model."
    elif "image" in codes[0].split("_"):
        failure.message = f"{name} could not use an image. Edit the message to leave it out, or choose another model."
    else:
        failure.bad_request = is_invalid_in_stream
        failure.message = f"{name} failed while answering{number}. Try again, or choose another model."
    return failure
