from typing import Any

from django.db import models
from django.utils import timezone

from chatapp.lib.digest import fingerprint
from chatapp.lib.exact_json import ExactJSONField
from chatapp.servers import titles
from chatapp.servers.models.servers import Server


class Tool(models.Model):
    """One of a server's tools, as its owner accepted it."""

    PARTS = {"description": "description", "inputSchema": "input_schema", "annotations": "annotations"}

    server = models.ForeignKey(Server, on_delete=models.CASCADE, related_name="tools")
    name = models.CharField(max_length=128)
    description = models.TextField(blank=True)
    input_schema = ExactJSONField()
    annotations = models.JSONField(default=dict)
    # A change to it is held too, but it is no part of `pin`. Null until a listing, if it was pinned without one.
    listed_title = models.TextField(null=True, default="")  # noqa: DJ001
    is_gone = models.BooleanField(default=False)  # the last listing lacked it. It keeps its pin, in case it comes back.

    # What the server lists instead. The tool is withheld until its owner accepts this.
    offered = ExactJSONField(null=True)
    is_new = models.BooleanField(default=False)  # no definition of it was ever accepted
    version = models.PositiveIntegerField(default=0)  # how often a change to it was accepted
    changed_at = models.DateTimeField(default=timezone.now)  # older calls and grants have lapsed

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="one_tool_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def title(self) -> str:
        return titles.with_name(self.name, self.accepted_title)

    @property
    def heading(self) -> str:
        return titles.heading(self.name, self.accepted_title)

    @property
    def accepted_title(self) -> str:
        return titles.tidy_title(self.listed_title) or titles.tidy_title(self.annotations.get("title"))

    @property
    def definition(self) -> Any:
        return {key: getattr(self, field) for key, field in self.PARTS.items()}

    @definition.setter
    def definition(self, value: Any) -> None:
        for key, field in self.PARTS.items():
            setattr(self, field, value[key])
        self.listed_title = value.get("title", "")

    @property
    def titled_definition(self) -> Any:
        """In the shape of `offered`."""
        if self.listed_title:
            return {"title": self.listed_title, **self.definition}
        return self.definition

    @property
    def pin(self) -> str:
        return fingerprint(self.definition)

    @property
    def offered_pin(self) -> str:
        return fingerprint(self.offered) if self.offered else ""

    @property
    def is_held(self) -> bool:
        return self.offered is not None

    def differs_from(self, listed_pin: str) -> bool:
        """Whether it is in use with another definition than one account was given."""
        return not self.is_held and listed_pin != self.pin

    @property
    def is_repeatable(self) -> bool:
        return self.server.may_repeat(self.name)

    @property
    def claims_read_only(self) -> bool:
        """The server's own word, which allows nothing."""
        return self.annotations.get("readOnlyHint") is True
