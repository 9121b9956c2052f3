"""The recipe for the reference filesystem server, and those that copy its tools."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import schemas
from chatapp.policy.editor.checks import FolderCheck
from chatapp.policy.recipes.base import Draft, Effect, Example, PreviewDraft, is_optional, takes_only
from chatapp.policy.recipes.folders import FolderRecipe
from chatapp.servers.models import DeclaredPreview, Tool

PATH_ARGUMENTS = ("path", "paths", "source", "destination")
READS = {
    "read_file": "path head tail",
    "read_text_file": "path head tail",
    "read_media_file": "path",
    "read_multiple_files": "paths",
    "list_directory": "path",
    "list_directory_with_sizes": "path sortBy",
    "directory_tree": "path excludePatterns",
    "search_files": "path pattern excludePatterns",
    "get_file_info": "path",
}
WRITES = {
    "write_file": "path content",
    "edit_file": "path edits dryRun",
    "create_directory": "path",
    "move_file": "source destination",
}
LISTS_ROOTS = {"list_allowed_directories": ""}


class FilesystemRecipe(FolderRecipe):
    key = "filesystem"
    name = "filesystem"
    setting = "folder"
    summary = gettext_lazy("In one folder, reads run at once and writes need approval. Everything else is denied.")
    caution = gettext_lazy(
        "Rules read a path as text. They cannot see a symbolic link, a hard link or a mount that leads out of the "
        "folder. As a second guard, start the server with this folder as its only root."
    )

    def fits(self) -> bool:
        return any(_is_known(tool, READS) for tool in self.tools)

    def suggest(self) -> str:
        words = [self.server.command, *self.server.args]
        for position, word in enumerate(words):
            if "filesystem" in word:  # Its roots follow the name of the program, package or image.
                return self.only_folder_among(words[position + 1 :])
        return ""

    def drafts(self, setting: str) -> list[Draft]:
        # A fallback alone would not do for what is outside, because any other rule that matches displaces it.
        drafts = []
        advice = _("Use only absolute paths inside %(folder)s.") % {"folder": setting}
        for argument in PATH_ARGUMENTS:
            if any(argument in _path_arguments(tool) for tool in self.tools):
                outside = FolderCheck(argument, setting, is_inside=False, if_given=True)
                title = _("%(argument)s outside the folder") % {"argument": argument}
                drafts.append(Draft(title, Effect.DENY, when=outside.source, message=advice))

        for tool in self.tools:
            if _is_known(tool, READS):
                [argument] = _path_arguments(tool)
                drafts.append(Draft(tool.name, Effect.ALLOW, tool, FolderCheck(argument, setting).source))
            elif takes_only(tool, LISTS_ROOTS):
                drafts.append(Draft(tool.name, Effect.ALLOW, tool))
            elif _is_known(tool, WRITES):
                drafts.append(Draft(tool.name, Effect.ASK, tool))

        advice = _("Use the tools that read, list, write and move files, with absolute paths inside %(folder)s.")
        drafts.append(Draft(_("anything else"), Effect.DENY, message=advice % {"folder": setting}, fallback=True))
        return drafts

    def previews(self, setting: str) -> list[PreviewDraft]:
        known = {tool.name: tool for tool in self.tools if _is_known(tool, READS | WRITES)}
        readers = [name for name in ("read_text_file", "read_file") if name in known]
        drafts = []
        if "write_file" in known and readers:
            declared = DeclaredPreview(readers[0], {"path": "args.path"}, diff="args.content")
            drafts.append(PreviewDraft(known["write_file"], declared, _("How the file would change.")))
        # A server ignores an argument that it does not know, and would then make the edit.
        if "edit_file" in known and schemas.kinds(known["edit_file"].input_schema).get("dryRun") == "boolean":
            declared = DeclaredPreview("edit_file", {"path": "args.path", "edits": "args.edits", "dryRun": "true"})
            drafts.append(PreviewDraft(known["edit_file"], declared, _("A dry run of the edit.")))
        return drafts

    def examples(self, tool: Tool, setting: str) -> list[Example]:
        if not _path_arguments(tool):
            return []
        return [
            Example(_("Inside the folder"), _at(tool, f"{setting}/notes.txt")),
            Example(_("Outside it"), _at(tool, f"{setting}-other/notes.txt")),
        ]


def _path_arguments(tool: Tool) -> list[str]:
    return [name for name in schemas.kinds(tool.input_schema) if name in PATH_ARGUMENTS]


def _is_known(tool: Tool, known: dict[str, str]) -> bool:
    """A call that could leave its path out would go wherever the server chose."""
    arguments = _path_arguments(tool)
    return takes_only(tool, known) and bool(arguments) and not any(is_optional(tool, name) for name in arguments)


def _at(tool: Tool, path: str) -> dict[str, object]:
    kinds = schemas.kinds(tool.input_schema)
    return {name: [path] if kinds[name] == "array" else path for name in _path_arguments(tool)}
