"""What went wrong with a model request, in words for the user."""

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
    bad_request: bool = False
    gone: bool = False  # the stored response that the request continued, or its container, no longer exists
    lost_file: bool = False  # an upload that the request named no longer exists
    too_long: bool = False  # for the model's context
    layer: str = "model"
    unreachable: str | None = None  # the label of a server that it could not list; "" if it did not say which

    @property
    def cause(self) -> str:
        """The first sentence, for places where the advice for a chat does not apply."""
        return self.message.partition(". ")[0].rstrip(".") + "."


_BY_STATUS = {
    401: "{name} did not accept the API key (401). An admin can correct the key; then try again.",
    403: "{name} does not allow this request with its API key (403). Choose another model, or ask an admin.",
    404: "{name} does not know this model or address (404). Choose another model, or ask an admin.",
    413: "The conversation is too large for {name} (413). Send less, or choose another model.",
    429: "{name} is over its rate limit (429). Wait a moment, then try again.",
}
_BY_CODE = {
    "insufficient_quota": "{name} says that its quota is used up. An admin can check the billing; then try again.",
    "rate_limit_exceeded": _BY_STATUS[429],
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


def explain(name: str, error: Any, status: int | None = None, *, listing: str | None = None) -> ModelError:
    """Read an error object: the body of an HTTP error (with `status`), or what a stream reported.

    `listing` is the label of a server whose tools the provider was listing at the time.
    """
    if not isinstance(error, dict):
        error = {"message": error or ""}
    words = str(error.get("message") or error.get("detail") or "")
    codes = [str(error.get(key)) for key in ("code", "type")]
    gone = "previous_response_not_found" in codes or bool(_GONE.search(words))
    refused = status in _REFUSALS
    failure = ModelError("", clip(words, LONGEST_DETAIL), refused, bad_request=status in (400, 422), gone=gone)
    failure.lost_file = bool(_LOST_FILE.search(failure.detail))
    known = next((_BY_CODE[code] for code in codes if code in _BY_CODE), _BY_STATUS.get(status or 0))
    too_long = status == 413 or (not known and _TOO_LONG.search(" ".join([*codes, failure.detail])))
    number = f" ({status})" if status else ""

    if status == 424 or "retrieving tool list" in words or (listing is not None and not known and not too_long):
        named = re.search(r"MCP server: '([\w-]+)'", words)
        failure.layer, failure.unreachable = "tool", named[1] if named else clip(listing or "", 40)
        server = f"the server “{failure.unreachable}”" if failure.unreachable else "one of this chat's servers"
        failure.message = (
            f"{name} could not reach {server}{number}. Try again, or switch that server off for this chat."
        )
    elif too_long:
        failure.too_long, failure.bad_request = True, False
        advice = "The message is too long for this model, with its files and tools. Send less, or choose another model."
        failure.message = (known or advice).format(name=name)
    elif status in (400, 422) and not (gone or failure.lost_file) and (option := _blamed(error.get("param"), words)):
        failure.bad_request = False  # the history is not to blame
        failure.message = f"{name} refused the request{number} for the chat's {option}. Change that, then try again."
    elif known:
        failure.message = known.format(name=name)
    elif refused:
        failure.message = f"{name} refused the request{number}. Try again, or choose another model."
    else:
        failure.message = f"{name} failed while answering{number}. Try again, or choose another model."
    return failure
