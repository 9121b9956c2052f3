"""Deciding calls in Slack. `sending` posts and updates direct messages, and `socket_mode` hears clicks and commands.

Only `client` and `socket_mode` import slack-sdk, which is an extra. They are imported once Slack is known to be set up.
"""
