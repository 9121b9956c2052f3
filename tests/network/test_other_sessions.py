import requests

from chatapp.lib.outbound import sessions


def test_only_the_sessions_that_a_notice_makes_are_ours():
    with sessions.imposed():
        during = requests.sessions.Session()
    assert (during.trust_env, requests.sessions.Session().trust_env) == (False, True)
