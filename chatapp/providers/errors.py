"""What went wrong with a model request, in words for the user."""

import math
import re
from dataclasses import dataclass
from typing import Any

from chatapp.lib.text import clip
from chatapp.providers.kinds import HOSTED_TOOLS

LONGEST_DETAIL = 4_000
# A 424 has been reported for calls that the server did handle, and a 408, 409 or 5xx says nothing either way.
_REFUSALS = {301, 302, 307, 308, 400, 401, 402, 403, 404, 405, 413, 415, 422, 429}

_GONE = re.compile(r"\b(response|container)\b.{0,100} not found|\bcontainer\b.{0,100} expired", re.I)
_LOST_FILE = re.compile(r"\bfiles?\b.{0,1000} (not found|expired)", re.I)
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
    "rate_limit_exceeded": _BY_STATUS[429],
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
    return is_too_many or error.get("code") == "invalid_function_parameters"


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


def explain(
    name: str, error: Any, status: int | None = None, *, listing: str | None = None, wait: float | None = None
) -> ModelError:
    """Read an error object: the body of an HTTP error (with `status` and `wait`), or what a stream reported.

    `listing` is the label of a server whose tools the provider was listing at the time.
    """
    if not isinstance(error, dict):
        error = {"message": error or ""}
    words = str(error.get("message") or error.get("detail") or "")
    codes = [str(error.get(key)) for key in ("code", "type")]
    failure = ModelError("", clip(words, LONGEST_DETAIL), refused=status in _REFUSALS)
    failure.gone = "previous_response_not_found" in codes or bool(_GONE.search(words))
    failure.lost_file = bool(_LOST_FILE.search(failure.detail))
    known, is_invalid = _known(status, codes, words), status in (400, 422)
    too_long = known == _BY_STATUS[413] or (not known and _TOO_LONG.search(" ".join([*codes, failure.detail])))
    number = f" ({status})" if status else ""
    said = known.format(name=name, number=number, pause=_pause(wait))

    if status == 424 or "retrieving tool list" in words or (listing is not None and not known and not too_long):
        named = re.search(r"MCP server: '([\w-]+)'", words)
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
    elif failure.refused:
        failure.bad_request = is_invalid
        failure.message = f"{name} refused the request{number}. Try again, or choose another model."
    elif "image" in codes[0].split("_"):
        failure.message = f"{name} could not use an image. Edit the message to leave it out, or choose another model."
    else:
        failure.message = f"{name} failed while answering{number}. Try again, or choose another model."
    return failure
