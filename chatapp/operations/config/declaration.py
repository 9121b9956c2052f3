"""Reading the YAML file of `sayso apply`."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from chatapp.lib import durations, numbers
from chatapp.lib.errors import Refused
from chatapp.operations.config import loading, moments
from chatapp.operations.config.filling import Filler, Place
from chatapp.policy import totals
from chatapp.policy.models import DEFAULT_EXPIRY, MOST_STAGES
from chatapp.policy.previews import as_sources
from chatapp.servers.models import DeclaredPreview, bare_token
from chatapp.servers.schemas import arguments

LARGEST_FILE = 2_000_000


def _split_at_commas(value: Any) -> Any:
    return value.strip(", ").split(",") if isinstance(value, str) else value


def _read_arguments(value: Any) -> dict[str, Any]:
    try:
        if isinstance(value, str):  # JSON, as a call's record shows it
            return arguments.parse(value)
        return arguments.accept(value)
    except Refused as refusal:
        raise ValueError(str(refusal)) from None


_any_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Arguments = Annotated[Any, BeforeValidator(_read_arguments)]
Choice = Annotated[str, _any_case]
Duration = Annotated[timedelta, BeforeValidator(lambda value: durations.parse(str(value)))]
Names = Annotated[list[str], BeforeValidator(_split_at_commas)]


class Entry(BaseModel):
    """`model_fields_set` has the keys that the file gives. One with no value, or with null, counts as left out."""

    # An unknown key may be a misspelt restriction, so it is never ignored.
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    @model_validator(mode="wrap")
    @classmethod
    def _read_keys(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict):
            return validate(data)
        lowered = {key.lower().replace("-", "_"): value for key, value in data.items()}
        if len(lowered) < len(data):
            raise ValueError("a key is given twice")
        entry = validate({key: value for key, value in lowered.items() if value not in (None, "")})
        entry.model_fields_set.update(key for key, value in lowered.items() if value == "" and cls._resets(key))
        return entry

    @classmethod
    def _resets(cls, key: str) -> bool:
        """Whether `""` returns this key to its default. Otherwise it is the same as no value."""
        return key in cls.model_fields


class _SparseEntry(Entry):
    """Its keys have no default, so `""` says nothing. An empty password or price is more likely a gap than a wish."""

    @classmethod
    def _resets(cls, key: str) -> bool:
        return False


class UserEntry(_SparseEntry):
    username: str
    password: Annotated[str, StringConstraints(strip_whitespace=False)] | None = None
    email: str | None = None
    groups: Names | None = None
    admin: bool | None = None
    active: bool | None = None
    private_addresses: bool | None = None
    service: bool | None = None
    owners: str | None = None
    auditor: bool | None = None
    manager: str | None = None

    @classmethod
    def _resets(cls, key: str) -> bool:
        return key == "manager"


Price = Annotated[Decimal, BeforeValidator(lambda value: numbers.parse_price(str(value)))]


class ModelEntry(_SparseEntry):
    name: str
    groups: Names | None = None
    is_default: bool | None = Field(None, alias="default")
    context_window: Annotated[int, BeforeValidator(lambda value: numbers.parse_tokens(str(value)))] | None = None
    input_price: Price | None = None
    cached_input_price: Price | None = None
    cache_write_price: Price | None = None
    output_price: Price | None = None


ModelOrName = Annotated[ModelEntry, BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)]


class ProviderEntry(Entry):
    name: str
    kind: Choice = "openai"
    base_url: str = ""
    api_key: str = ""
    project: str = ""
    region: str = ""
    resource: str = ""
    honours_approvals: bool | None = None
    store: bool | None = None
    sse: bool | None = None
    web_search: bool | None = None
    code_interpreter: bool | None = None
    image_generation: bool | None = None
    files: bool | None = None
    images: bool | None = None
    pdfs: bool | None = None
    reasoning_effort: bool | None = None
    reasoning_summaries: bool | None = None
    include: bool | None = None
    model_file: str = ""
    models: Annotated[list[ModelOrName], BeforeValidator(_split_at_commas)] = []

    @field_validator("models")
    @classmethod
    def _one_meaning(cls, models: list[ModelEntry]) -> list[ModelEntry]:
        first: dict[str, ModelEntry] = {}
        if any(first.setdefault(model.name, model) != model for model in models):
            raise ValueError("a model is declared twice")
        return list(first.values())


class PreviewEntry(Entry):
    tool: str
    arguments: Arguments = {}
    diff: str = ""
    recheck: bool = True


class ServerEntry(Entry):
    label: str
    url: str = ""
    command: str = ""
    args: list[Annotated[str, StringConstraints(strip_whitespace=False)]] = []
    env: dict[str, str] = {}
    cwd: str = ""
    description: str = ""
    mode: Choice = "auto"
    token: str = ""
    headers: dict[str, str] = {}
    per_user: bool = False
    oauth_client_id: str = ""
    oauth_client_secret: str = ""
    oauth_scopes: Annotated[
        str, BeforeValidator(lambda value: " ".join(value) if isinstance(value, list) else value)
    ] = ""
    timeout: Duration | None = None
    allowed_tools: Names | None = None
    repeatable_tools: Names = []
    masked_fields: Names = []
    groups: Names = []
    agents: bool = True
    previews: dict[str, PreviewEntry] = {}  # by the tool whose calls they show
    listing: str = ""  # a file with its tools, for tests and checks

    _bare = field_validator("token")(bare_token)

    @property
    def declared_previews(self) -> dict[str, DeclaredPreview]:
        return {
            tool: DeclaredPreview(entry.tool, as_sources(entry.arguments), entry.diff, entry.recheck)
            for tool, entry in self.previews.items()
        }

    @classmethod
    def _resets(cls, key: str) -> bool:
        return key != "allowed_tools" and super()._resets(key)  # Only "*" switches every tool on.

    @model_validator(mode="after")
    def _is_remote_or_local(self, info: ValidationInfo) -> "ServerEntry":
        if bool(self.url) == bool(self.command):
            raise ValueError("give either a url or a command")
        if self.listing:
            self.listing = str(Path(info.context or "") / self.listing)
        if self.command:
            self.cwd = str((Path(info.context or "") / self.cwd).resolve())
        elif self.args or self.env or self.cwd:
            raise ValueError("args, env and cwd go with a command")
        return self


class StageEntry(_SparseEntry):
    manager: bool = False
    reviewers: str = ""
    approvals: int = 1
    escalate_after: Duration | None = None
    escalate_to: str = ""


class RuleEntry(Entry):
    name: str
    server: str = ""
    tool: str = "*"
    when: str = ""
    effect: Choice
    reviewers: str = ""
    approvals: int = 1
    stages: list[StageEntry] = Field([], max_length=MOST_STAGES)
    self_approval: bool = False
    require_note: bool = False
    in_slack: bool = True
    expires: Duration = DEFAULT_EXPIRY
    per: str = totals.REQUESTER
    window: Duration = totals.DEFAULT_WINDOW
    fallback: bool = False
    message: str = ""
    enabled: bool = True

    _per = field_validator("per")(totals.read_per)

    @model_validator(mode="after")
    def _asks_in_one_way(self) -> "RuleEntry":
        if "stages" in self.model_fields_set and self.model_fields_set & {"reviewers", "approvals"}:
            raise ValueError("give either stages, or reviewers and approvals, which are short for one stage")
        return self


Origin = Annotated[Literal["chat", "hand", "agent"], _any_case]


class EarlierEntry(_SparseEntry):
    """A call that succeeded before that of a test. What it leaves out is as in the test."""

    user: str | None = None
    server: str | None = None
    tool: str | None = None
    arguments: Arguments = None
    origin: Origin | None = None  # Calls of every origin count. Only those from a chat are in the test's chat.
    at: Annotated[datetime | timedelta, BeforeValidator(lambda value: moments.read_earlier_moment(str(value)))] = (
        timedelta()
    )


class TestEntry(Entry):
    name: str = ""
    user: str
    server: str
    tool: str
    arguments: Arguments = {}
    expect: Annotated[Literal["allow", "ask", "deny"], _any_case]
    reviewers: Names = []
    origin: Origin = "chat"
    agent: str = ""
    at: Annotated[datetime, BeforeValidator(lambda value: moments.read_moment(str(value)))] | None = None
    earlier: Annotated[list[EarlierEntry], BeforeValidator(lambda one: [one] if isinstance(one, dict) else one)] = []

    @model_validator(mode="after")
    def _could_pass(self) -> "TestEntry":
        if self.reviewers and self.expect != "ask":
            raise ValueError("reviewers go with expect: ask")
        if self.agent and "origin" not in self.model_fields_set:
            self.origin = "agent"
        if self.agent and self.origin != "agent":
            raise ValueError("agent goes with origin: agent")
        return self


class ControlsEntry(_SparseEntry):
    personal_servers: bool | None = None
    personal_hosts: Names | None = None
    sensitive_fields: Names | None = None


class ChannelEntry(Entry):
    name: str
    kind: Choice
    url: str
    secret: str = ""
    reviewers: str = ""
    enabled: bool = True


class BudgetEntry(Entry):
    user: str = ""
    group: str = ""
    monthly: Annotated[Decimal, BeforeValidator(lambda value: numbers.parse_money(str(value)))]
    warn_at: Annotated[int, BeforeValidator(lambda value: str(value).removesuffix("%").strip())] = 80

    @property
    def name(self) -> str:
        return self.user or f"group {' '.join(self.group.split())}"

    @model_validator(mode="after")
    def _has_one_holder(self) -> "BudgetEntry":
        if bool(self.user) == bool(self.group):
            raise ValueError("give either a user or a group")
        return self


class Declaration(Entry):
    users: list[UserEntry] = []
    providers: list[ProviderEntry] = []
    servers: list[ServerEntry] = []
    rules: list[RuleEntry] = []
    channels: list[ChannelEntry] = []
    budgets: list[BudgetEntry] = []
    controls: ControlsEntry | None = None
    tests: list[TestEntry] = []
    _variables: dict[str, dict[str, str]] = PrivateAttr(default_factory=dict)
    _templates: dict[str, str] = PrivateAttr(default_factory=dict)
    _unset: dict[Place, list[str]] = PrivateAttr(default_factory=dict)

    def note_variables(self, filler: Filler) -> None:
        self._variables, self._templates, self._unset = filler.used, filler.templates, filler.unset

    @property
    def templates(self) -> dict[str, str]:
        """Each value that had a variable, with what the file has in its place."""
        return self._templates

    def unset_in(self, section: str, index: int) -> list[str]:
        """The variables for which this entry has only stand-ins."""
        return self._unset.get((section, index), [])

    def variables_in(self, text: str) -> dict[str, str]:
        """Those that were filled into this value of the file."""
        return self._variables.get(text, {})

    @model_validator(mode="after")
    def _each_once(self) -> "Declaration":
        keys = {"users": "username", "providers": "name", "servers": "label", "rules": "name", "channels": "name"}
        for section, key in (keys | {"budgets": "name"}).items():
            for name, count in Counter(getattr(entry, key).lower() for entry in getattr(self, section)).items():
                if count > 1:
                    raise ValueError(f"{section}: “{name}” is declared twice")
        if sum(bool(model.is_default) for provider in self.providers for model in provider.models) > 1:
            raise ValueError("providers: only one model can be the default")
        return self


def read(
    content: bytes, environment: Mapping[str, str], folder: Path | None = None, *, without_secrets: bool = False
) -> Declaration:
    """Raises Refused. No message quotes a value, since it could be a secret. Paths start from `folder`.

    What is read `without_secrets` may hold stand-ins, and is only fit to be checked.
    """
    if len(content) > LARGEST_FILE:
        raise Refused(f"The file is larger than {LARGEST_FILE // 10**6} MB.")
    data = loading.load(content)
    if not isinstance(data, dict):
        raise Refused("The file declares nothing. It needs users:, providers:, servers: or rules: at the top.")
    filler = Filler(environment, without_secrets=without_secrets)
    try:
        declaration = Declaration.model_validate(filler.fill(data), context=folder)
    except ValidationError as error:
        raise Refused("\n".join(map(_explain, error.errors()))) from None
    declaration.note_variables(filler)
    return declaration


def _explain(error: Any) -> str:
    place = ", ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"])
    place = place.replace("stages, entry", "stage")
    words = {
        "extra_forbidden": "Sayso does not know this key",
        "missing": "this key is required",
        "model_type": "expected keys with values",
    }
    problem = words.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{place}: {problem}" if place else problem
