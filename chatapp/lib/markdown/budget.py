"""Stopping a Markdown parser whose work is out of step with its text.

A few characters can ask for a great deal: a short row is filled up to its table's width, and each use of a reference
repeats its address. The work is counted in steps and not in time, so a text always looks the same.
"""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from chatapp.lib.markdown.highlighting import Highlighter

# A step is a block's token, or a try at reading a line or a mark. Prose takes one for three characters, a table up to
# three for each.
FIRST_STEPS, STEPS_PER_CHARACTER, MOST_STEPS = 500, 4, 400_000
CHARACTERS_PER_STEP = 4  # Of the text itself, and of each link's address and title.


class TooCostly(Exception):
    pass


class Budget:
    """What has been spent on one answer, which may be parsed in many pieces while it streams."""

    def __init__(self) -> None:
        self.steps = self._limit = 0
        self.highlighter = Highlighter()

    def allow(self, text: str) -> None:
        self._limit = self.steps + min(FIRST_STEPS + STEPS_PER_CHARACTER * len(text), MOST_STEPS)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._limit:
            raise TooCostly


def budget_in(env: Any) -> Budget:
    budget: Budget = env["budget"]
    return budget


def plugin(parser: MarkdownIt) -> None:
    """The parser then raises TooCostly. A `budget` in its `env` is used if there is one."""
    parser.core.ruler.before("block", "budget", _begin)
    parser.core.ruler.push("budget_for_links", _count_links)
    chains = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before(parser.block.ruler.get_all_rules()[0], "budget", _count, {"alt": chains})
    parser.inline.ruler.before("text", "budget", _count)
    look_ahead = parser.inline.skipToken

    def counted_look_ahead(state: StateInline) -> None:
        """The search for a link's end skips over what it has seen before, without trying any rule."""
        if state.pos in state.cache:
            _count(state)
        look_ahead(state)

    parser.inline.skipToken = counted_look_ahead  # type: ignore[method-assign]


class _Tokens(list[Token]):
    """A table makes all of its cells within one rule, so they are counted as they are added."""

    def __init__(self, budget: Budget, deepest: int) -> None:
        self._budget, self._deepest = budget, deepest

    def append(self, token: Token) -> None:
        if token.level + token.nesting >= self._deepest:
            raise TooCostly  # The parser would drop the text inside it.
        self._budget.spend(1)
        super().append(token)


def _begin(state: StateCore) -> None:
    budget = state.env.setdefault("budget", Budget())
    budget.allow(state.src)
    # Each line and each mark of emphasis takes memory before any rule could count it.
    budget.spend(sum(map(state.src.count, "\n*_~")) + len(state.src) // CHARACTERS_PER_STEP)
    state.tokens = _Tokens(budget, state.md.options["maxNesting"])


def _count(state: Any, *_: Any) -> bool:
    state.env["budget"].spend(1)
    return False


def _count_links(state: StateCore) -> None:
    values = (value for token in state.tokens for child in token.children or [] for value in child.attrs.values())
    budget_in(state.env).spend(sum(len(str(value)) for value in values) // CHARACTERS_PER_STEP)
