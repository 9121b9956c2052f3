"""Refusals that an action explains to the person who asked. Pages show the message; the API returns it."""


class Refused(Exception):
    status = 422


class Forbidden(Refused):
    status = 403


class Conflict(Refused):
    status = 409
