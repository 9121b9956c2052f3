import pytest

from chatapp.servers.models.url_keys import PLAIN_HTTP, SECRET_IN_URL, cautions, hide


@pytest.mark.parametrize(
    "url",
    [
        "https://wiki.example/mcp",
        "https://wiki.example/v2/team-handbook-2026-edition/mcp?region=eu&author=ops&keyword=x",
        "https://a1b2c3d4e5f6a7b8c9.example/mcp",
        "http://localhost:8000/mcp",
        "http://wiki.localhost./mcp",
        "http://127.0.0.2/mcp",
        "http://[::1]:9/mcp",
        "",
    ],
)
def test_an_ordinary_address_gets_no_warning(url):
    assert (cautions(url), hide(url, {})) == ([], url)


@pytest.mark.parametrize("url", ["HTTP://wiki.example", "http://10.0.0.5/mcp", "http://localhost.example", "http://["])
def test_plain_http_that_leaves_the_machine_is_warned_of(url):
    assert cautions(url) == [PLAIN_HTTP]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://wiki.example/mcp?region=eu&apiKey=abc", "https://wiki.example/mcp?region=eu&apiKey=•••"),
        ("https://wiki.example/mcp?k=sk-a1b2c3d4e5f6a7b8c9", "https://wiki.example/mcp?k=•••"),
        ("https://wiki.example/s/a1b2c3d4e5f6a7b8c9/mcp", "https://wiki.example/s/•••/mcp"),
        ("https://wiki.example/0b9f6c1e-1111-4222-8333-abcdefabcdef", "https://wiki.example/•••"),
        ("https://ops:a@b@wiki.example/mcp", "https://•••@wiki.example/mcp"),
    ],
)
def test_a_secret_in_the_address_is_warned_of_and_can_be_hidden(url, shown):
    assert (cautions(url), hide(url, {})) == ([SECRET_IN_URL], shown)
