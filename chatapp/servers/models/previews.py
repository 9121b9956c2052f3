from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class DeclaredPreview:
    """The read that shows the effect of a tool's calls. Its arguments and `diff` are CEL over the call."""

    tool: str
    arguments: dict[str, str] = field(default_factory=dict)
    diff: str = ""  # the text that the call would put in the place of what was read
    recheck: bool = True

    def as_stored(self) -> dict[str, Any]:
        """Its entry in `Server.previews`, without what goes without saying."""
        usual = asdict(DeclaredPreview(""))
        return {name: value for name, value in asdict(self).items() if value != usual[name]}
