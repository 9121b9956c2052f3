"""A chat's wishes for the model: instructions, sampling, reasoning, storage and tools. None is the default."""

from functools import cache
from typing import Any, Literal
from zoneinfo import available_timezones

from django.db import models
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from chatapp.lib.errors import Refused
from chatapp.providers.kinds import HOSTED_TOOLS, Ability
from chatapp.providers.models import Provider

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
ContextSize = Literal["low", "medium", "high"]

# What the model is told when nobody has written instructions.
HABITS = (
    "Ask for missing details before you search or act, instead of guessing them. Give at most four results, and offer "
    "more. Pick the one server that fits the request, and stop calling tools once you can answer."
)
DEFAULT_INSTRUCTIONS = (
    f"You are a helpful assistant. Use a tool when the request needs one. {HABITS} "
    "Never say that something was done unless a tool result shows it."
)


@cache
def _time_zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    max_output_tokens: int | None = Field(default=None, ge=16, le=10_000_000)
    store: bool | None = None
    reasoning_effort: Effort | None = None
    web_search: bool = False
    search_context_size: ContextSize | None = None
    search_country: str | None = None
    search_region: str | None = Field(default=None, max_length=100)
    search_city: str | None = Field(default=None, max_length=100)
    search_timezone: str | None = None
    code_interpreter: bool = False
    image_generation: bool = False

    @field_validator("search_country", "search_region", "search_city", "search_timezone", mode="before")
    @classmethod
    def _one_line(cls, value: Any) -> Any:
        return (" ".join(value.replace("\0", " ").split()) or None) if isinstance(value, str) else value

    @field_validator("search_country")
    @classmethod
    def _country(cls, code: str | None) -> str | None:
        if code and not (len(code) == 2 and code.isascii() and code.isalpha()):
            raise ValueError("Use the country's two-letter code, such as GB")
        return code and code.upper().replace("UK", "GB")

    @field_validator("search_timezone")
    @classmethod
    def _time_zone(cls, name: str | None) -> str | None:
        if name and not (name := _time_zones().get(name.lower().replace(" ", "_"))):
            raise ValueError("Use a time zone's full name, such as Europe/London")
        return name

    def changed(self, changes: dict[str, Any]) -> "Options":
        """With these values in place of its own. None unsets one. Raises Refused."""
        merged = {**self.as_set(), **changes}
        known = Options.model_fields
        try:
            return Options(**{key: value for key, value in merged.items() if value is not None or key not in known})
        except ValidationError as error:
            raise Refused(" ".join(f"options.{name}: {words}" for name, words in problems(error).items())) from None

    def as_set(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def hosted_tools(self) -> list[Ability]:
        return [tool for tool in HOSTED_TOOLS if getattr(self, tool)]

    def uses(self, tool: Ability, provider: Provider) -> bool:
        return tool in self.hosted_tools and provider.can(tool)


def problems(error: ValidationError) -> dict[str, str]:
    """A sentence for each bad option, by its name."""
    return {
        "".join(map(str, each["loc"][:1]))[:100]: each["msg"].removeprefix("Value error, ").replace("Input", "It") + "."
        for each in error.errors()
    }


_NONE_SET = Options()


class OptionsField(models.JSONField):
    """Holds an `Options`, and stores only what is set."""

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return self.to_python(super().from_db_value(value, expression, connection))

    def to_python(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return _NONE_SET.changed(value) if value else _NONE_SET

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(value.as_set() if isinstance(value, Options) else value)

    def validate(self, value: Any, model_instance: Any) -> None:
        """`to_python` has."""

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj).as_set()
