"""A file that was copied from a web page or a chat brings marks along that nobody sees as part of it."""

import pytest

from chatapp.lib.errors import Refused
from chatapp.operations.config import declaration

RULE = "rules:\n  - name: No refunds\n    tool: refund_order # for now\n    effect: deny\n"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("order #", "order\u00a0#", 3), ("effect: ", "effect:\u00a0", 4), ("  - ", "\u00a0 - ", 2), ("- ", "-\u00a0", 2)],
)
def test_a_no_break_space_that_yaml_would_misread_is_named(old, new, line):
    with pytest.raises(Refused, match=f"Line {line} has a no-break space"):
        declaration.read(RULE.replace(old, new).encode(), {})


def test_a_no_break_space_between_words_is_kept():
    (rule,) = declaration.read(RULE.replace("No ", "No\u00a0").encode(), {}).rules
    assert rule.name == "No\u00a0refunds"


def test_a_code_fence_is_named():
    with pytest.raises(Refused, match="Line 1 has the ``` of a code block"):
        declaration.read(f"```yaml\n{RULE}```\n".encode(), {})
