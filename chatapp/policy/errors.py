class Unclear(Exception):
    """The condition has no answer. The message is a clause that says why, and quotes no value of the call."""
