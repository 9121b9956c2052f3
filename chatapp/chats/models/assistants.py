from django.contrib.auth.models import Group
from django.db import models
from django.urls import reverse

from chatapp.accounts.models import User
from chatapp.chats.options import DEFAULT_INSTRUCTIONS, Options, OptionsField
from chatapp.providers.models import ChatModel
from chatapp.servers.models import Server

# Each server, with the only tools of it that are offered. None offers all that the server has switched on.
Toolkit = dict[Server, list[str] | None]


def limits_of(toolkit: Toolkit) -> dict[str, list[str]]:
    return {str(server.pk): sorted(set(names)) for server, names in toolkit.items() if names is not None}


class AssistantQuerySet(models.QuerySet["Assistant"]):
    def visible_to(self, user: User) -> "AssistantQuerySet":
        """Being an admin opens none."""
        named = Assistant.objects.filter(models.Q(people=user) | models.Q(groups__user=user))
        shared = models.Q(owner__is_active=True) & (models.Q(for_everyone=True) | models.Q(pk__in=named))
        return self.filter(models.Q(owner=user) | shared).select_related("owner", "model__provider")


class Assistant(models.Model):
    """A saved set-up that chats start from. It holds no credential and no rule."""

    owner = models.ForeignKey(User, on_delete=models.CASCADE, related_name="assistants")
    name = models.CharField(max_length=80)
    description = models.CharField(max_length=300, blank=True)
    instructions = models.TextField(blank=True)
    model = models.ForeignKey(ChatModel, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    options = OptionsField(default=Options, blank=True)
    servers = models.ManyToManyField(Server, blank=True, related_name="+")
    tool_limits = models.JSONField(default=dict, blank=True)  # names of tools, by their server's id
    starters = models.JSONField(default=list, blank=True)
    examples = models.JSONField(default=list, blank=True)  # each has `user` and `assistant`
    sample = models.CharField(max_length=100, blank=True, editable=False)  # a static file to try it on

    people = models.ManyToManyField(User, blank=True, related_name="+")
    groups = models.ManyToManyField(Group, blank=True, related_name="+")
    for_everyone = models.BooleanField(default=False)

    objects = AssistantQuerySet.as_manager()

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("assistant", args=[self.pk])

    @property
    def toolkit(self) -> Toolkit:
        """As its owner chose it. Others get theirs from `setup_for`."""
        return {server: self.tool_limits.get(str(server.pk)) for server in self.servers.all()} if self.pk else {}

    @property
    def audience(self) -> list[str]:
        if self.for_everyone:
            return ["everyone"]
        return [*(group.name for group in self.groups.all()), *(person.username for person in self.people.all())]

    @property
    def chat_instructions(self) -> str:
        """Examples go here and not among the messages, where a model would take them for things that happened."""
        if not self.examples:
            return self.instructions
        shown = [f"User: {example['user']}\nAssistant: {example['assistant']}" for example in self.examples]
        lead = "These examples show how to answer. They are not part of this conversation."
        return "\n\n".join([self.instructions or DEFAULT_INSTRUCTIONS, lead, *shown])
