from hypothesis import example, given
from hypothesis import strategies as st

from chatapp.lib.scrub import Scrubber

# Few letters, so that secrets overlap, repeat and begin one another.
SECRETS = st.lists(st.text("ab", min_size=6, max_size=9), min_size=1, max_size=3)


@given(SECRETS, st.lists(st.text("ab ", max_size=6) | st.integers(0, 2), max_size=8), st.integers(1, 9))
@example(["aaabbb", "aaabbbab"], [1], 6)
def test_any_chunking_shows_the_same_as_scrubbing_the_whole(secrets, pieces, size):
    text = "".join(piece if isinstance(piece, str) else secrets[piece % len(secrets)] for piece in pieces) + "."
    scrubber, shown, held = Scrubber(secrets), "", ""
    for start in range(0, len(text), size):
        safe, held = scrubber.split(held + text[start : start + size])
        shown += safe
        assert not any(secret in shown for secret in secrets)
    assert (shown, held) == (scrubber.text(text), "")


def test_a_secret_is_found_in_a_url_in_json_and_in_keys():
    echoed = {'a/b"cd=': ["?key=a%2Fb%22cd%3D", '{"key": "a/b\\"cd="}', 7]}
    assert Scrubber(['a/b"cd=']).data(echoed) == {"[secret]": ["?key=[secret]", '{"key": "[secret]"}', 7]}


def test_empty_and_short_values_mask_nothing():
    assert Scrubber(["", "eu"]).split("a queue") == ("a queue", "")
