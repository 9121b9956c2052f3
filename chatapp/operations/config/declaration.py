"""Reading the YAML file of `sayso apply`."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self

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
from ruamel.yaml import YAML
from ruamel.yaml.constructor import BaseConstructor, DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from chatapp.lib import durations, numbers
from chatapp.lib.errors import Refused
from chatapp.policy.models import DEFAULT_EXPIRY
from chatapp.servers.models import bare_token

LARGEST_FILE = 2_000_000
MOST_VALUES = 200_000  # aliases let a small file stand for a huge one
DEEPEST = 10
_MISPLACED_SPACE = re.compile(r"^ *+(-|(- ++)?[\w-]++:)?\u00a0|^[^#\"']*\u00a0#")
_VARIABLE = re.compile(r"\$\{([^}]*)\}")


def _split_at_commas(value: Any) -> Any:
    return value.strip(", ").split(",") if isinstance(value, str) else value


Choice = Annotated[str, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]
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

    _bare = field_validator("token")(bare_token)

    @classmethod
    def _resets(cls, key: str) -> bool:
        return key != "allowed_tools" and super()._resets(key)  # Only "*" switches every tool on.

    @model_validator(mode="after")
    def _is_remote_or_local(self, info: ValidationInfo) -> "ServerEntry":
        if bool(self.url) == bool(self.command):
            raise ValueError("give either a url or a command")
        if self.command:
            self.cwd = str((Path(info.context or "") / self.cwd).resolve())
        elif self.args or self.env or self.cwd:
            raise ValueError("args, env and cwd go with a command")
        return self


class RuleEntry(Entry):
    name: str
    server: str = ""
    tool: str = "*"
    when: str = ""
    effect: Choice
    reviewers: str = ""
    approvals: int = 1
    self_approval: bool = False
    require_note: bool = False
    expires: Duration = DEFAULT_EXPIRY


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
    _variables: dict[str, dict[str, str]] = PrivateAttr(default_factory=dict)

    def note_variables(self, used: dict[str, dict[str, str]]) -> None:
        self._variables = used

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


def read(content: bytes, environment: Mapping[str, str], folder: Path | None = None) -> Declaration:
    """Raises Refused. No message quotes a value, since it could be a secret. Local servers run in `folder`."""
    if len(content) > LARGEST_FILE:
        raise Refused(f"The file is larger than {LARGEST_FILE // 10**6} MB.")
    _refuse_copied_marks(content)
    yaml = YAML(typ="base", pure=True)
    yaml.Constructor = _Constructor
    try:
        # The base loader keeps every value as typed: the password 0123 is not the number 123.
        data = yaml.load(content)
    except MarkedYAMLError as error:
        raise Refused(f"Line {error.problem_mark.line + 1} is not valid YAML: {_yaml_problem(error)}.") from None
    except (YAMLError, RecursionError):
        raise Refused("The file is not YAML text in UTF-8 or UTF-16.") from None
    if not isinstance(data, dict):
        raise Refused("The file declares nothing. It needs users:, providers:, servers: or rules: at the top.")
    filler = _Filler(environment)
    try:
        declaration = Declaration.model_validate(filler.fill(data, 0), context=folder)
    except ValidationError as error:
        raise Refused("\n".join(map(_explain, error.errors()))) from None
    declaration.note_variables(filler.used)
    return declaration


def _refuse_copied_marks(content: bytes) -> None:
    """To YAML a no-break space is a letter, so a comment after one would become a part of the value."""
    for number, line in enumerate(content.decode("utf-8-sig", "replace").splitlines(), 1):
        if line.startswith("```"):
            raise Refused(f"Line {number} has the ``` of a code block. Remove that line.")
        if _MISPLACED_SPACE.search(line):
            raise Refused(f"Line {number} has a no-break space, as text from a web page does. Type its spaces again.")


class _Blank(str):
    """Nothing after the colon, as when the lines of a list are commented out. It must not pass for `""`."""


class _Constructor(BaseConstructor):
    def construct_scalar(self, node: Any) -> Any:
        if node.value == "" and not node.style:
            return _Blank()
        return super().construct_scalar(node)


def _yaml_problem(error: MarkedYAMLError) -> str:
    if isinstance(error, DuplicateKeyError):
        return "a key is given twice"
    # The parser quotes what it found. A single character is harmless; more could be a password that starts with *.
    problem = re.sub(r" '[^' ]{3,}'$", "", str(error.problem))
    return f'{problem}. Indent with spaces, and put quotes around a value such as "*" or "${{NAME}}"'


class _Filler:
    """Fills in ${NAME} after parsing, so that a value from the environment cannot change the file's structure."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._values = 0
        self.used: dict[str, dict[str, str]] = {}  # the variables in each value that had any, by the filled value

    def fill(self, value: Any, depth: int, as_typed: bool = False) -> Any:
        self._values += 1
        if self._values > MOST_VALUES or depth > DEEPEST:
            raise Refused(f"The file has more than {MOST_VALUES:,} values, or more than {DEEPEST} levels.")
        if isinstance(value, dict):
            return {
                str(key): self.fill(entry, depth + 1, as_typed or _is_for_a_program(key, entry))
                for key, entry in value.items()
            }
        if isinstance(value, list):
            if value and not as_typed and all(isinstance(entry, _Blank) for entry in value):
                return None
            return [self.fill(entry, depth + 1, as_typed) for entry in value if entry != "" or as_typed]
        if (isinstance(value, _Blank) or value in (None, "~", "null")) and not as_typed:
            return None
        filled = _VARIABLE.sub(self._variable, str(value))
        for match in _VARIABLE.finditer(str(value)):
            self.used.setdefault(filled.strip(), {})[match[1]] = self._variable(match)
        return filled

    def _variable(self, match: re.Match[str]) -> str:
        # An empty `reviewers` or `groups` would quietly open things up, so empty counts as unset.
        if not (value := self._environment.get(match[1], "").strip()):
            raise Refused(f"The file uses ${{{match[1]}}}, but that environment variable is not set or is empty.")
        return value


def _is_for_a_program(key: Any, value: Any) -> bool:
    """To a program, an empty argument or `~` means something."""
    return str(key).lower() in ("args", "env") and isinstance(value, list | dict)


def _explain(error: Any) -> str:
    place = ", ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in error["loc"])
    words = {
        "extra_forbidden": "Sayso does not know this key",
        "missing": "this key is required",
        "model_type": "expected keys with values",
    }
    problem = words.get(error["type"], error["msg"].removeprefix("Value error, "))
    return f"{place}: {problem}" if place else problem
