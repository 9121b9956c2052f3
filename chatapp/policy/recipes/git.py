"""The recipe for mcp-server-git, and the servers that copy its tools."""

from itertools import pairwise

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import schemas
from chatapp.policy.editor.checks import FolderCheck
from chatapp.policy.editor.spelling import guard, literal
from chatapp.policy.recipes.base import Draft, Effect, Example, PreviewDraft, is_optional, takes_only
from chatapp.policy.recipes.folders import FolderRecipe
from chatapp.servers.models import DeclaredPreview, Tool

READS = {
    "git_status": "repo_path",
    "git_diff_unstaged": "repo_path context_lines",
    "git_diff_staged": "repo_path context_lines",
    "git_diff": "repo_path target context_lines",
    "git_log": "repo_path max_count start_timestamp end_timestamp",
    "git_show": "repo_path revision",
    "git_branch": "repo_path branch_type contains not_contains",
}
CHANGES = ("git_add", "git_commit", "git_reset", "git_create_branch", "git_checkout")
# These act on just what is staged. With one more argument, such as `all` or `mode`, they could do more.
ON_THE_STAGE = {"git_commit": "repo_path message", "git_reset": "repo_path"}
# These reach git's command line. Unless the server checks them, a `target` of `--output=FILE` makes a diff write.
COMMAND_LINE_ARGUMENTS = (
    *("target", "revision", "branch_name", "base_branch"),
    *("contains", "not_contains", "start_timestamp", "end_timestamp"),
)


class GitRecipe(FolderRecipe):
    key = "git"
    name = "git"
    setting = "repository"
    summary = gettext_lazy("In one repository, reads run at once and changes need approval. Others are denied.")
    caution = gettext_lazy(
        "Rules read a path as text. They cannot see a symbolic link, or the hooks, filters and settings with which a "
        "repository makes git run programs. Reads cover the whole history, deleted files included. As a second guard, "
        "start the server with --repository."
    )

    def fits(self) -> bool:
        return any(map(_is_read, self.tools))

    def suggest(self) -> str:
        words = [part for word in self.server.args for part in word.split("=", 1)]
        return self.only_folder_among([value for option, value in pairwise(words) if option in ("--repository", "-r")])

    def drafts(self, setting: str) -> list[Draft]:
        drafts = self._denials(setting)
        for tool in self.tools:
            if _is_read(tool):
                drafts.append(Draft(tool.name, Effect.ALLOW, tool, FolderCheck("repo_path", setting).source))
            elif tool.name in CHANGES:
                drafts.append(Draft(tool.name, Effect.ASK, tool))
        drafts.append(Draft(_("anything else"), Effect.ASK, fallback=True))
        return drafts

    def _denials(self, repository: str) -> list[Draft]:
        # Being within the folder is not enough, since a clone or a submodule in there is another repository.
        elsewhere = f"{guard('repo_path')}!(args.repo_path in {literal([repository, repository + '/'])})"
        advice = _("Give exactly %(repository)s as repo_path.") % {"repository": repository}
        drafts = [Draft(_("other repositories"), Effect.DENY, when=elsewhere, message=advice)]

        offered = {name for tool in self.tools for name in schemas.kinds(tool.input_schema)}
        if names := [name for name in COMMAND_LINE_ARGUMENTS if name in offered]:
            when = f'{literal(names)}.exists(name, name in args && args[name] != null && args[name].startsWith("-"))'
            advice = _(
                "A revision, branch or date cannot start with a hyphen, because git would take it for an option."
            )
            drafts.append(Draft(_("options in place of names"), Effect.DENY, when=when, message=advice))

        for tool in self.tools:
            if tool.name == "git_add" and schemas.kinds(tool.input_schema).get("files") == "array":
                climbs = 'file.matches("(^|/)[.][.](/|$)")'
                is_outside = f'file.startsWith("/") && !within(file, {literal(repository)})'
                when = f"{guard('files')}args.files.exists(file, {climbs} || ({is_outside}))"
                advice = _("Name files from the top of the repository, without “..”.")
                drafts.append(Draft(_("files outside the repository"), Effect.DENY, tool, when, advice))
        return drafts

    def previews(self, setting: str) -> list[PreviewDraft]:
        if not any(tool.name == "git_diff_staged" and _is_read(tool) for tool in self.tools):
            return []
        staged = DeclaredPreview("git_diff_staged", {"repo_path": "args.repo_path"})
        tools = [tool for tool in self.tools if takes_only(tool, ON_THE_STAGE)]
        return [PreviewDraft(tool, staged, _("What is staged.")) for tool in tools]

    def examples(self, tool: Tool, setting: str) -> list[Example]:
        if "repo_path" not in schemas.kinds(tool.input_schema):
            return []
        return [
            Example(_("This repository"), {"repo_path": setting}),
            Example(_("Another one"), {"repo_path": f"{setting}-other"}),
        ]


def _is_read(tool: Tool) -> bool:
    return takes_only(tool, READS) and not is_optional(tool, "repo_path")
