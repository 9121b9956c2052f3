from chatapp.servers.models import Server
from tests.fakes.raw_mcp import RawServer


def test_where_each_person_signs_in_a_failed_listing_is_only_their_own_status(direct):
    def seen_by(username):
        browser, shown = direct.browser(username), direct.person(username).get(f"servers/{pk}")["error"]
        pages = [browser.get(page).text.lower() for page in ("/", "/servers/", f"/servers/{pk}/")]
        return [bool(shown), *("not connected" in page for page in pages)]

    with RawServer() as server:
        direct.declare(servers=[{"label": "store", "url": server.url, "per_user": True}])
        pk, working = Server.objects.get().pk, server.pages
        for person in (direct.support, direct.finance):
            assert person.post(f"servers/{pk}/sign-in", token="own-token-77d1e0").status_code == 200
        server.pages = {}
        direct.browser("finance-1").post(f"/servers/{pk}/test/")
        assert (seen_by("finance-1"), seen_by("support")) == ([True] * 4, [False] * 4)

        server.pages = working
        direct.browser("support").post(f"/servers/{pk}/test/")
        assert seen_by("finance-1") == [True] * 4
        assert direct.finance.ask(servers=["store"])["notices"] == []
        assert seen_by("finance-1") == [False] * 4
