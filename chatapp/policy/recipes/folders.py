"""What the recipes share whose setting is a folder."""

from contextlib import suppress

from django.utils.translation import gettext as _

from chatapp.lib.errors import Refused
from chatapp.lib.text import tidy
from chatapp.policy import paths, reading
from chatapp.policy.errors import Unclear
from chatapp.policy.recipes.base import Recipe

LONGEST = 250  # characters, so that a rule's message has room for the folder


class FolderRecipe(Recipe):
    def clean(self, typed: str) -> str:
        typed = tidy(typed, _("The path"), LONGEST, required=True)
        if typed[0] == typed[-1] and typed[0] in "\"'":  # as copied from a shell or a JSON file
            typed = typed[1:-1]
        try:
            folder = paths.check_folder(typed)
        except Unclear as why:
            raise Refused(_("Give a full path, such as /srv/public: %(why)s.") % {"why": why}) from None
        if folder == "/":
            raise Refused(_("Every file is inside /. Give a narrower folder."))
        return folder

    def setting_in(self, condition: str) -> str:
        return next(iter(reading.written_last(condition, "within")), "")

    def only_folder_among(self, arguments: list[str]) -> str:
        folders = set()
        for argument in arguments:
            with suppress(Refused):
                folders.add(self.clean(argument))
        return folders.pop() if len(folders) == 1 else ""
