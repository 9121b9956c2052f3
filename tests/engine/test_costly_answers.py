"""An answer that would cost too much to render reaches its reader as text."""

from tests.fakes.provider import Say
from tests.history.test_sharing import saved
from tests.people import answer

RAGGED = "|a" * 200 + "|\n" + "|-" * 200 + "|\n" + "x\n" * 40 + "\nThe <b>end</b>."


def test_it_is_stored_whole_and_is_plain_on_its_page_and_in_its_export(direct):
    direct.provider.script(Say(RAGGED))
    chat = direct.support.ask()
    page = direct.browser("support").get(f"/chats/{chat['id']}/").text
    export = direct.support.request("GET", f"conversations/{chat['id']}/export?format=md", None)
    assert (answer(chat), "<td" in page, "The &lt;b&gt;end&lt;/b&gt;.</p>" in page) == (RAGGED, False, True)
    assert f"```markdown\n{RAGGED}\n```" in saved(export)
