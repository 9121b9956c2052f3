"""The previews that recipes bring, and whose they are afterwards."""

import pytest

from chatapp.policy.conditions import Unclear, value_of
from chatapp.policy.preview_checks import cautions
from chatapp.policy.previews import remove_preview, save_preview
from chatapp.policy.warnings.argument_flaws import facts_of
from chatapp.servers.models import DeclaredPreview
from tests.recipes.listings import FILES, GIT, POSTGRES, tool
from tests.recipes.test_rules import effect
from tests.recipes.using import FOLDER, REPOSITORY, SQL, preview, save, use

STAGED = tool("git_diff_staged", repo_path="string")
READ_QUERY = tool("read_query", "Execute a SELECT query", query="string")
WRITE_QUERY = tool("write_query", "Execute an INSERT, UPDATE, or DELETE query", query="string")
DELETE, COUNT = "DELETE FROM orders", "SELECT count(*) AS rows_affected FROM orders"
ADMINS = DeclaredPreview("list_schemas")


def readers(shown):
    return {each["tool"]: each["preview"]["tool"] for each in shown["previews"]}


def changes(shown):
    return [each["change"] for each in shown["previews"]]


def stored(server, name):
    server.refresh_from_db()
    return server.preview_of(name)


def read_for(server, name, /, **arguments):
    facts = facts_of(server.tools.get(name=name), arguments)
    values = {key: value_of(source, facts) for key, source in stored(server, name).arguments.items()}
    return {key: value for key, value in values.items() if value is not None}


def test_a_tool_gets_a_preview_only_where_a_read_shows_its_effect(direct, listed):
    edit = {"path": "string", "edits": "array"}
    executes = tool("execute", "Runs an INSERT, UPDATE or DELETE", sql="string")
    takes_more = tool("query", sql="string")
    takes_more["inputSchema"]["additionalProperties"] = True
    cases = [
        (
            REPOSITORY,
            [*GIT, STAGED, tool("git_reset", repo_path="string")],
            dict.fromkeys(["git_commit", "git_reset"], "git_diff_staged"),
        ),
        (REPOSITORY, GIT, {}),
        (REPOSITORY, [STAGED, tool("git_commit", repo_path="string", message="string", all="boolean")], {}),
        (
            FOLDER,
            [*FILES, tool("edit_file", **edit, dryRun="boolean")],
            {"write_file": "read_text_file", "edit_file": "edit_file"},
        ),
        (FOLDER, [tool("read_file", path="string"), FILES[2], tool("edit_file", **edit)], {"write_file": "read_file"}),
        (SQL, [takes_more], {}),
        (SQL, POSTGRES, {"execute_sql": "execute_sql"}),
        (SQL, [READ_QUERY, WRITE_QUERY, tool("create_table", sql="string")], {"write_query": "read_query"}),
        (SQL, [WRITE_QUERY, tool("explain_query", sql="string")], {}),
        (SQL, [executes, tool("query", sql="string")], {"execute": "query", "query": "query"}),
        (SQL, [READ_QUERY, tool("execute", "For non-SELECT statements", sql="string")], {"execute": "read_query"}),
        (SQL, [tool("mysql_select", sql="string"), tool("pg_write", sql="string")], {}),
        (SQL, [READ_QUERY, tool("write_query", sql="string", database="string")], {}),
        (SQL, [tool("read_query", sql="string", database="string"), WRITE_QUERY], {}),
        (
            SQL,
            [tool("read_query", required=["sql"], sql="string", db={"type": "string", "default": "copy"}), WRITE_QUERY],
            {},
        ),
    ]
    for number, (choices, tools, expected) in enumerate(cases):
        assert readers(preview(direct, listed(tools, f"server{number}"), **choices)) == expected, tools


def test_a_count_goes_to_the_database_of_the_call_and_other_arguments_leave_it_out(direct, listed):
    more = {"database": "string", "params": "object", "dry_run": "boolean"}
    server = listed([tool("execute_sql", required=["sql"], sql="string", **more)])
    use(direct, server, **SQL)
    assert read_for(server, "execute_sql", sql=DELETE, params={}, database=None) == {"sql": COUNT, "params": {}}
    read = read_for(server, "execute_sql", sql=DELETE, database="shop-eu")
    assert (read, effect(server, "execute_sql", **read)) == ({"sql": COUNT, "database": "shop-eu"}, "allow")
    for other in (
        {"params": {"id": "1' OR '1"}},
        {"dry_run": True},
        {"database": "shop; DROP TABLE orders"},
        {"later": 1},
    ):
        with pytest.raises(Unclear, match="counts rows only for"):
            read_for(server, "execute_sql", sql=DELETE, **other)


def test_nothing_cautions_against_a_recipes_own_preview(direct, listed):
    server = listed([tool("execute_sql", required=["sql"], sql="string", params="object")])
    use(direct, server, **SQL)
    [caution] = cautions("execute_sql", stored(server, "execute_sql"), server.listed_tools)
    assert "does not say that it only reads" in caution
    assert [line for line in direct.declare(servers=[{"label": "db", "url": server.url}]) if "preview of" in line] == []

    save_preview(server, "execute_sql", DeclaredPreview("execute_sql", {"sql": '"SELECT 1"'}), None)
    assert f"note: server db: preview of execute_sql: {caution}" in direct.declare(
        servers=[{"label": "db", "url": server.url}]
    )


def test_a_count_gets_the_parameters_only_if_they_can_add_no_sql(direct, listed):
    server = listed([tool("execute_sql", required=["sql"], sql="string", params="object")])
    use(direct, server, **SQL)
    params = {"name": "Main Street 1", "unused": 7}
    read = read_for(server, "execute_sql", sql=f"{DELETE} WHERE name = :name", params=params)
    assert read == {"sql": f"{COUNT} WHERE (name = :name)", "params": params}
    assert effect(server, "execute_sql", **read) == "allow"
    for where in ("name = ':name'", "name = '@name'", "name = $1"):
        with pytest.raises(Unclear, match="counts rows only for"):
            read_for(server, "execute_sql", sql=f"{DELETE} WHERE {where}", params=params)


def test_a_count_is_sent_to_the_tool_that_reads_under_its_own_name_for_the_sql(direct, listed):
    server = listed([READ_QUERY, tool("write_query", required=["sql"], sql="string", database="string")])
    use(direct, server, **SQL)
    read = read_for(server, "write_query", sql=DELETE)
    assert (read, effect(server, "read_query", **read)) == ({"query": COUNT}, "allow")
    with pytest.raises(Unclear):
        read_for(server, "write_query", sql=DELETE, database="archive")


def test_a_preview_is_shown_then_saved_and_follows_the_setting(direct, listed):
    server = listed(POSTGRES)
    shown = preview(direct, server, **SQL)
    assert (changes(shown), stored(server, "execute_sql")) == (["added"], None)
    assert "the preview of 1 tool" in shown["summary"]
    save(direct, server, shown, **SQL)
    assert stored(server, "execute_sql").arguments == shown["previews"][0]["preview"]["arguments"]
    assert changes(preview(direct, server, **SQL)) == ["unchanged"]

    assert changes(use(direct, server, recipe="sql", dialect="sqlite")[0]) == ["updated"]
    assert '"sqlite"' in stored(server, "execute_sql").arguments["sql"]


def test_a_preview_that_an_admin_wrote_or_changed_stays(direct, listed):
    server = listed(POSTGRES)
    save_preview(server, "execute_sql", ADMINS, None)
    assert (changes(use(direct, server, **SQL)[0]), stored(server, "execute_sql")) == (["kept"], ADMINS)
    assert "nothing to change" in preview(direct, server, **SQL)["summary"]

    remove_preview(server, "execute_sql", None)
    page = direct.browser("admin").post(
        f"/servers/{server.pk}/recipes/",
        {"dialect": "postgres", "reviewers": server.rules.exclude(reviewers=None)[0].reviewers_id},
    )
    assert ("How many rows" in page.text, 'name="save"' in page.text) == (True, True)
    use(direct, server, **SQL)
    changed = DeclaredPreview("execute_sql", stored(server, "execute_sql").arguments, recheck=False)
    save_preview(server, "execute_sql", changed, None)
    use(direct, server, recipe="sql", dialect="sqlite")
    assert stored(server, "execute_sql") == changed


def test_nothing_is_saved_if_an_admin_declared_a_preview_meanwhile(direct, listed):
    server = listed(POSTGRES)
    shown = preview(direct, server, **SQL)
    save_preview(server, "execute_sql", ADMINS, None)
    assert save(direct, server, shown, **SQL).status_code == 409
    assert (server.rules.count(), stored(server, "execute_sql")) == (0, ADMINS)


def test_a_preview_whose_tool_is_switched_off_says_so(direct, listed):
    server = listed(FILES, url=f"{direct.ledger.url}/files", allowed_tools=["write_file"])
    [shown] = preview(direct, server, **FOLDER)["previews"]
    assert shown["warnings"] == ["read_text_file is held or switched off, so this preview does not run."]
