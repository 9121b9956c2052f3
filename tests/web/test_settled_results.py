"""What a call had stored when a person settled it is kept, and is not given as its result."""

import pytest

from chatapp.calls.models import Call
from tests.audit.test_activity import pieces
from tests.fakes.provider import Say, Tool, Use
from tests.people import REFUND


@pytest.mark.parametrize(("ran", "result"), [("yes", ""), ("no", None)])
def test_the_error_that_left_a_call_in_doubt_is_kept_but_not_given_out(direct, ran, result):
    direct.provider.script(Use(Tool("store", "refund_order", REFUND)), Say("Done."))
    chat = direct.support.ask("Refund it")
    [call] = direct.finance.queue()
    direct.ledger.drop_next()
    direct.finance.approve(call)
    direct.settle()
    Call.objects.update(result="Raw error")
    assert direct.browser("finance-1").post(f"/calls/{call['id']}/settle/", {"ran": ran}).status_code == 204
    assert Call.objects.get().result == "Raw error"

    assert direct.support.get(f"calls/{call['id']}")["result"] == result
    support, path = direct.browser("support"), f"/chats/{chat['id']}/"
    exports = [str(pieces(support.get(f"{path}export/?format={kind}"))) for kind in ("json", "md")]
    for text in (support.get(path).text, *exports):
        assert ("refund_order" in text, "Raw error" in text) == (True, False)
