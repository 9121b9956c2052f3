from tests.servers.test_sign_in import declare, ledger, sign_in  # noqa: F401 (`ledger` is a fixture)
from tests.usage.setting import timeline


def test_a_wait_for_a_sign_in_is_on_the_timeline(direct):
    declare(direct, per_user=True)
    chat = direct.support.ask("Hello", servers=["store"])
    sign_in(direct, "support")
    waits = [step for step in timeline(direct.support, chat)["steps"] if step["kind"] == "person"]
    assert [(step["subject"], bool(step["finished_at"])) for step in waits] == [("a sign-in", True)]
