"""Which recipe fits which tools, and what its rules make of calls."""

import pytest

from chatapp.accounts.models import User
from chatapp.policy.models import Rule
from chatapp.policy.recipes.sql_tools import sql_argument
from chatapp.policy.trials import MadeUpCall, judge_made_up
from chatapp.servers.models import Tool
from tests.recipes.listings import FILES, GIT, POSTGRES, described, tool
from tests.recipes.using import FOLDER, REPOSITORY, SQL, ask_for_preview, effects, preview, use, warnings


def verdict_on(server, name, /, **arguments):
    call = MadeUpCall(User.objects.get(username="support"), server.tools.get(name=name), arguments)
    return judge_made_up(call, Rule.objects.bearing_on(call.tool.server))


def effect(server, name, /, **arguments):
    return verdict_on(server, name, **arguments).effect


def fitting(team, server):
    return {each["recipe"]: each["suggested"] for each in team.admin.get(f"servers/{server.pk}/recipes")["items"]}


@pytest.mark.parametrize(
    ("listing", "argument"),
    [
        (tool("query", sql="string"), "sql"),
        (tool("run", sqlQuery="string"), "sqlQuery"),
        (tool("execute_sql", query="string"), "query"),
        (tool("execute", statement=described("The SQL to run")), "statement"),
        (tool("read_query", "Execute a SELECT query on the SQLite database", query="string"), "query"),
        (tool("execute_query", "Execute a SQL query", query="string", params="object"), "query"),
        (tool("search", "Search the documentation", query="string"), ""),
        (tool("search_docs", "Find examples of SQL queries", query="string"), ""),
        (tool("query", "Turns a question into a SQL query", query=described("In natural language")), ""),
        (tool("query", "Run a NoSQL query", query="string"), ""),
        (tool("execute_query", "Run a GraphQL query, to select fields", query="string"), ""),
        (tool("get_report", sql="boolean"), ""),
        (tool("get_balance", statement=described("The number of a bank statement")), ""),
    ],
)
def test_sql_is_told_from_other_queries(listing, argument):
    found = Tool(name=listing["name"], description=listing["description"], input_schema=listing["inputSchema"])
    assert sql_argument(found) == argument


def test_each_recipe_fits_its_own_kind_of_server_and_gives_no_warning(direct, listed):
    for tools, choices in ((POSTGRES, SQL), (FILES, FOLDER), (GIT, REPOSITORY)):
        server = listed(tools, choices["recipe"])
        assert fitting(direct, server) == {choices["recipe"]: None}
        assert warnings(*use(direct, server, **choices)) == []


def test_a_folder_is_suggested_only_where_the_command_line_names_one(direct, listed):
    package = "@modelcontextprotocol/server-filesystem"
    for number, (tools, args, suggested) in enumerate(
        [
            (FILES, ["-y", package, "/srv/public/"], "/srv/public"),
            (FILES, ["-y", package, "/srv/public", "/srv/hr"], None),
            (FILES, ["/opt/server.js", "--key", "/a/secret"], None),
            (GIT, ["mcp-server-git", "--repository=/srv/handbook"], "/srv/handbook"),
            (GIT, ["mcp-server-git", "-r", "."], None),
        ]
    ):
        server = listed(tools, f"local{number}", command="run", args=args)
        assert list(fitting(direct, server).values()) == [suggested]


def test_sql_runs_unasked_only_as_a_read_with_plain_arguments(direct, listed):
    server = listed([*POSTGRES, tool("create_view", name="string", sql="string")])
    shown, _ = use(direct, server, **SQL)
    reads = ["allow", "ask", "ask", "ask", "ask"]
    assert effects(shown) == {
        **{"list_schemas": ["allow"], "list_objects": ["allow"], "analyze_query_indexes": ["ask"]},
        **{"explain_query": reads, "execute_sql": reads, "create_view": ["ask"] * 5},
    }
    outcomes = shown["tools"][2]["outcomes"]
    assert [each["require_note"] for each in outcomes] == [False, False, True, True, True]
    assert [each["reviewers"] for each in outcomes] == [[], *[["Finance"]] * 4]

    assert effect(server, "explain_query", sql="select 1", analyze=True, hypothetical_indexes=[]) == "allow"
    assert effect(server, "explain_query", sql="delete from t where id = 1", analyze=True) == "ask"
    assert effect(server, "explain_query", sql="select 1", hypothetical_indexes=[{"table": "t"}]) == "ask"
    assert effect(server, "execute_sql") == "ask"
    assert effect(server, "list_objects", schema_name="sales.eu") == "allow"
    for name in ("x'; drop table t", "x--", "x y", "x\n"):
        assert effect(server, "list_objects", schema_name=name) == "ask"


def test_a_read_runs_with_everyday_parameters_where_they_stand_as_values(direct, listed):
    server = listed([tool("execute_sql", required=["sql"], sql="string", params="object")])
    assert warnings(*use(direct, server, **SQL)) == []

    def given(value, sql="SELECT * FROM orders WHERE a = :a"):
        return effect(server, "execute_sql", sql=sql, params={"a": value})

    everyday = [7, -1.5, True, None, "", "2027-01-04 10:30:00+01:00", "a+b@example.com", "Café Nord-Süd", "%tea%"]
    assert [value for value in everyday if given(value) != "allow"] == []
    odd = ["a' OR 'b", "a\\", "a; b", "a -- b", "a :b", "wipe(1)", "$$", "a\n", ["a"], {"a": 1}]
    assert [value for value in odd if given(value) != "ask"] == []
    for sql in ("SELECT ':a'", "SELECT :a, ':a'", "SELECT 1", "DELETE FROM orders WHERE a = :a"):
        assert given("INTO copied FROM orders", sql) == "ask"


def test_a_claim_to_be_read_only_allows_nothing(direct, listed):
    claims = {"annotations": {"readOnlyHint": True}}
    extra = [
        tool("fetch", url="string") | claims,
        tool("read_file", path="string", copy_to="string") | claims,
        tool("list_directory", required=[], path="string") | claims,
    ]
    shown, _ = use(direct, listed(FILES + extra), **FOLDER)
    found = effects(shown)
    assert [found[each["name"]] for each in extra] == [["deny"], ["deny", "deny"], ["deny", "deny"]]


def test_a_tool_that_comes_later_falls_to_the_fallback(direct, listed):
    for tools, choices, expected in ((POSTGRES, SQL, "ask"), (FILES, FOLDER, "deny"), (GIT, REPOSITORY, "ask")):
        server = listed(tools, choices["recipe"])
        use(direct, server, **choices)
        server.tools.create(name="read_everything", input_schema={"type": "object"})
        verdict = verdict_on(server, "read_everything")
        assert (verdict.effect, [rule.fallback for rule in verdict.rules]) == (expected, [True])


def test_an_older_allow_rule_does_not_open_what_is_outside_and_the_preview_warns_of_it(direct, listed):
    server = listed([*FILES, tool("wipe")])
    assert direct.admin.post("rules", name="Everything", server="db", effect="allow").status_code == 201
    shown = preview(direct, server, **FOLDER)
    found = effects(shown)
    assert (found["read_text_file"], found["write_file"]) == (["allow", "deny"], ["ask", "deny"])
    assert (found["wipe"], shown["other_rules"]) == (["allow"], ["Everything"])
    assert ["“Everything” takes the place" in warning for warning in shown["warnings"]] == [True]


def test_odd_names_of_tools_stay_text(direct, listed):
    long = "x" * 120
    names = ["query", "Query", "run_*", f"{long}_1", f"{long}_2", "a: b\n"]
    server = listed([*(tool(name, sql="string") for name in names), tool("run_job")], "d" * 40)
    _, saved = use(direct, server, **SQL)
    assert len({rule["name"].lower() for rule in saved}) == len(saved)
    assert max(len(rule["name"]) for rule in saved) == 100
    assert [rule.fallback for rule in verdict_on(server, "run_job").rules] == [True]
    assert {rule["change"] for rule in preview(direct, server, **SQL)["rules"]} == {"unchanged"}


def test_a_folder_is_taken_as_people_type_it(direct, listed):
    server = listed(FILES)
    clean = preview(direct, server, **FOLDER)["hash"]
    for typed in (" /srv/public/\r\n", '"/srv/public"', "/srv//public/."):
        assert preview(direct, server, recipe="filesystem", folder=typed)["hash"] == clean

    use(direct, server, recipe="filesystem", folder='/srv/Grüße "neu" (1)')
    assert effect(server, "read_text_file", path='/srv/Grüße "neu" (1)/a.txt') == "allow"
    assert fitting(direct, server) == {"filesystem": '/srv/Grüße "neu" (1)'}


def test_bad_choices_are_refused_with_their_cause(direct, listed):
    server = listed(FILES + POSTGRES)
    for choices, words in [
        *(({**FOLDER, "folder": typed}, "full path") for typed in ("public", "~/public", "C:\\public", '"')),
        ({**FOLDER, "folder": "/srv/.."}, "narrower"),
        ({**FOLDER, "folder": ""}, "empty"),
        ({**FOLDER, "folder": "/x" * 200}, "at most 250"),
        ({**FOLDER, "dialect": "mysql"}, "no dialect"),
        ({**FOLDER, "reviewers": "Nobody"}, "no group “Nobody”"),
        ({"recipe": "sql"}, "postgres, mysql, sqlite"),
        ({**SQL, "dialect": "tsql"}, "postgres, mysql, sqlite"),
        (REPOSITORY, "does not fit"),
    ]:
        reply = ask_for_preview(direct, server, **choices)
        assert (reply.status_code, words in reply.json()["detail"]) == (422, True), (choices, reply.json())


def test_a_server_with_too_many_sql_tools_is_refused(direct, listed):
    server = listed([tool(f"job_{number}", sql="string") for number in range(70)])
    assert "at most 200" in ask_for_preview(direct, server, **SQL).json()["detail"]
