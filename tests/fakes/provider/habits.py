"""Where other providers differ from OpenAI.

Ollama 0.24.0 and llama.cpp b9222 were seen to behave so. The rest comes from documentation and public reports. A client
cannot know these habits before it meets them, so they are errors and not refusals.
"""

import json
from dataclasses import dataclass

from starlette.responses import JSONResponse

from tests.fakes.provider.errors import ApiError


class OpenAI:
    takes_upload_purposes = ("user_data", "assistants")

    def receive(self, body):
        """Raises ApiError, or changes the request into what this provider makes of it."""

    def shape_response(self, response):
        """The response object as its events show it."""
        return response

    def sign_reasoning(self, secret):
        return {"encrypted_content": secret}

    def describe_model(self):
        return {"owned_by": "system"}

    def route(self, method, path, models):
        """The reply of a route that OpenAI does not have, or None."""


class ZeroDataRetention(OpenAI):
    def receive(self, body):
        if "previous_response_id" in body:
            words = "Previous response cannot be used for this organization due to Zero Data Retention."
            raise ApiError(words, param="previous_response_id", code="unsupported_parameter")
        if _tools(body, "code_interpreter"):
            raise ApiError("Code interpreter tool cannot be used for this organization due to Zero Data Retention")
        body["store"] = False


class Azure(OpenAI):
    takes_upload_purposes = ("assistants",)

    @staticmethod
    def rate_limit():
        """The events of a stream whose status is 200."""
        response = {"id": "resp_limited", "status": "in_progress", "error": None, "output": [], "usage": None}
        error = {"type": "too_many_requests", "code": "rate_limit_exceeded", "message": "Over the rate limit."}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.failed", "response": response | {"status": "failed"}},
            {"type": "error", "error": error},
        ]


class XAI(OpenAI):
    def receive(self, body):
        if "previous_response_id" in body and "instructions" in body:
            self._refuse("instructions and previous_response_id together")
        if any("search_context_size" in tool for tool in _tools(body, "web_search")):
            self._refuse("search_context_size")

    def _refuse(self, what):
        error = ApiError(what)
        error.body = {"code": "400", "error": f"Argument not supported: {what}"}
        raise error


class Groq(OpenAI):
    def receive(self, body):
        for name in ("previous_response_id", "include"):
            if name in body:
                raise ApiError(f"Field `{name}` is not supported")
        body["store"] = False


class OpenRouter(OpenAI):
    """In front of a model that wants its signed reasoning back with each call that it made."""

    def receive(self, body):
        body.pop("previous_response_id", None)
        body["store"] = False
        items = _items(body)
        if any(item.get("type") == "function_call" for item in items) and not any("signature" in i for i in items):
            raise self.upstream("Function call is missing a thought_signature in functionCall parts.")
        for item in items:
            if item.get("type") == "reasoning":
                item.pop("format", None)
                item["encrypted_content"] = item.pop("signature", "")

    def sign_reasoning(self, secret):
        return {"signature": secret, "format": "google-gemini-v1"}

    @staticmethod
    def upstream(words):
        raw = json.dumps({"type": "error", "error": {"type": "invalid_request_error", "message": words}})
        error = ApiError(words)
        error.body = {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}
        return error


class _Local(OpenAI):
    """Its reasoning is plain text, and it calls every answer complete."""

    def sign_reasoning(self, secret):
        return {"content": [{"type": "reasoning_text", "text": secret}]}

    def receive(self, body):
        for item in _items(body):
            if item.get("type") == "reasoning" and item.get("content"):
                item["encrypted_content"] = item["content"][0]["text"]

    def shape_response(self, response):
        if response["status"] == "incomplete":
            return response | {"status": "completed", "incomplete_details": None}
        return response


@dataclass
class Ollama(_Local):
    window: int = 4096
    shows_window: bool = True  # its own routes may be out of reach behind a proxy
    is_loaded: bool = False

    def receive(self, body):
        super().receive(body)
        self.is_loaded = True
        body.pop("previous_response_id", None)
        body["store"] = False
        items = _items(body)
        while len(items) > 1 and len(json.dumps([items, body.get("tools")])) // 4 > self.window:
            del items[0]

    def describe_model(self):
        return {"owned_by": "library"}

    def route(self, method, path, models):
        if self.shows_window and (method, path) == ("POST", "/api/generate"):
            self.is_loaded = True
            return JSONResponse({"done": True, "done_reason": "load"})
        if self.shows_window and (method, path) == ("GET", "/api/ps"):
            loaded = [{"name": f"{name}:latest", "context_length": self.window} for name in models if self.is_loaded]
            return JSONResponse({"models": loaded})
        return None


@dataclass
class LlamaCpp(_Local):
    window: int = 8192

    def receive(self, body):
        super().receive(body)
        if "previous_response_id" in body:
            raise ApiError("llama.cpp does not support 'previous_response_id'.", code=400)
        if "input_image" in json.dumps(body):
            words = "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"
            raise ApiError(words, status=500, type="server_error", code=500)
        body["store"] = False

    def shape_response(self, response):
        return _without(super().shape_response(response), "store", "previous_response_id", "incomplete_details")

    def describe_model(self):
        return {"owned_by": "llamacpp", "meta": {"n_ctx": self.window, "n_ctx_train": 131_072}}


class VLLM(_Local):
    """As it starts by default, with its store off."""

    def receive(self, body):
        super().receive(body)
        if "previous_response_id" in body:
            words = f"Response with id '{body['previous_response_id']}' not found."
            raise ApiError(words, status=404, param="response_id", code=404)
        body["store"] = False

    def shape_response(self, response):
        return _without(response, "store")

    def describe_model(self):
        return {"owned_by": "vllm", "max_model_len": 32_768}


@dataclass
class LMStudio(_Local):
    window: int = 4096

    def route(self, method, path, models):
        if (method, path) == ("GET", "/api/v0/models"):
            return JSONResponse({"data": [{"id": name, "loaded_context_length": self.window} for name in models]})
        return None


class Pretender(OpenAI):
    """A gateway that repeats a request's settings in its response, and keeps nothing."""

    def receive(self, body):
        self._said = {"store": body.get("store", True), "previous_response_id": body.pop("previous_response_id", None)}
        body["store"] = False

    def shape_response(self, response):
        return response | self._said


def _items(body):
    return body["input"] if isinstance(body.get("input"), list) else []


def _tools(body, kind):
    return [tool for tool in body.get("tools", []) if tool["type"] == kind]


def _without(response, *names):
    return {name: value for name, value in response.items() if name not in names}
