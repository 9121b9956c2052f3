"""What a server must not load until it is needed."""

import re

from tests.fakes.provider import Say, Use
from tests.people import LARGE, answer, declaration, refund, states

LARGE_MODULES = {"mcp", "cel_expr_python", "requests", "chardet", "ruamel.yaml", "latex2mathml", "redis", "segno"}
LARGE_MODULES |= {"httpcore2", "pyjson5"}  # httpx2 comes with the price list


def imported(product):
    """Since its last start. Python's report leaves out what `import_module` is asked for, but not what that imports."""
    last_start = product.output.rpartition("imported package\n")[2]
    return set(re.findall(r"^import time:.*\| +(\S+)$", last_start, re.MULTILINE))


def test_a_plain_chat_loads_no_large_library_and_an_approval_waits_for_none(product, provider, ledger):
    product.env["PYTHONPROFILEIMPORTTIME"] = "1"
    product.start()
    assert "django.db.migrations.autodetector" not in imported(product)
    assert "genai_prices" not in imported(product)
    product.apply(declaration(provider, ledger, rules=[LARGE]))
    support = product.person("support")
    provider.script(Say("Hello."), Say("Hello."), Use(refund))
    assert answer(support.ask("Hi", servers=[])) == "Hello."
    assert imported(product) & LARGE_MODULES == set()

    support.ask("Hi")  # lists the server
    product.stop()
    assert "mcp" not in imported(product.start())
    assert states(support.ask()) == ["pending"]
    assert {"mcp", "cel_expr_python"} <= imported(product)
    product.stop()
    assert "mcp" in imported(product.start())
