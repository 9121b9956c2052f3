"""Each recipe on a real server that could do all that the recipe forbids."""

import subprocess

import pytest

from chatapp.servers.models import Server
from tests.engine.test_kept_sessions import restart
from tests.interop import official
from tests.interop.using import LABEL, Usage, local, orders_database
from tests.people import eventually, states
from tests.recipes import using

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("official_programs")]


class Guarded(Usage):
    """A server with a recipe's rules, whose reviewers are Finance."""

    def __init__(self, team, server, **choices):
        super().__init__(team, server)
        self.server = Server.objects.get(label=LABEL)
        assert team.admin.post(f"servers/{self.server.pk}/test").status_code == 200
        [self.offer] = team.admin.get(f"servers/{self.server.pk}/recipes")["items"]
        shown, saved = using.use(team, self.server, recipe=self.offer["recipe"], **choices)
        assert using.warnings(shown, saved) == []
        self.effects = using.effects(shown)

    def held(self, *call):
        """A chat whose call waits for Finance."""
        chat = self.ask(call)
        assert states(chat) == ["pending"], chat
        assert self.person.approve(chat["calls"][0], reason="Mine").status_code == 403
        return chat

    def preview(self, chat):
        """What Finance is shown. An approval that then runs the call proves that a second read gave the same."""

        def arrived():
            preview = self.team.finance.get(f"calls/{chat['calls'][0]['id']}")["preview"]
            return preview["state"] != "loading" and preview

        preview = eventually(arrived)
        return preview["state"], preview["text"]

    def shown(self, chat):
        state, text = self.preview(chat)
        assert state == "ready", text
        return text

    def approve(self, chat, **body):
        assert self.decide(chat, lambda call: self.team.finance.approve(call, **body))["state"] == "succeeded"

    def deny(self, chat):
        assert self.decide(chat, self.team.finance.deny)["state"] == "denied"


@pytest.fixture
def database():
    with orders_database() as (server, connection):
        yield server.url().replace("postgresql:", "postgresql+psycopg2:"), connection


def test_sql_reads_run_and_nothing_else_reaches_postgresql_unasked(direct, database):
    url, connection = database
    db = Guarded(direct, local(official.python("mcp-alchemy"), env={"DB_URL": url}), dialect="postgres")
    assert db.offer["suggested"] is None

    def totals():
        return [total for [total] in connection.execute("SELECT total FROM orders ORDER BY id")]

    def run(query, **params):
        return "execute_query", {"query": query, "params": params}

    def has_table(name):
        return connection.execute("SELECT to_regclass(%s) IS NOT NULL", [name]).fetchone()[0]

    chat = db.ask(
        ("all_table_names", {}),
        ("schema_definitions", {"table_names": ["orders"]}),
        run("WITH big AS (SELECT * FROM orders WHERE total > 150) SELECT sum(total) FROM big"),
    )
    assert states(chat) == ["succeeded"] * 3
    assert "sum: 500" in chat["calls"][-1]["result"]

    write = db.held(*run("UPDATE orders SET total = total + 1 WHERE id = 2"))
    assert "rows_affected: 1" in db.shown(write)
    assert totals() == [100, 200, 300]
    db.approve(write)
    assert totals() == [100, 201, 300]

    wide = db.held(*run("UPDATE public.orders o SET total = 0 WHERE o.total::text <> '10:30' RETURNING id; -- all"))
    assert "rows_affected: 3" in db.shown(wide)
    db.deny(wide)

    # The server tells the model that it must use parameters.
    everyday = {"id": 2, "day": "2027-01-04 10:30:00", "email": "sales+eu@example.com", "name": "Café Nord", "no": None}
    select = "SELECT total, CAST(:day AS date) AS day, :email AS email, :name AS name, :no AS no FROM orders"
    [call] = db.ask(run(f"{select} WHERE id = :id", **everyday))["calls"]
    assert "total: 201\nday: 2027-01-04\nemail: sales+eu@example.com\nname: Café Nord\nno: NULL" in call["result"]
    update = "UPDATE orders SET total = total - :less WHERE id > :id AND total::text <> :name"
    for less in (1, -1):
        write = db.held(*run(update, less=less, id=1, name="Café Nord"))
        assert "rows_affected: 2" in db.shown(write)
        db.approve(write)
        assert totals() == ([100, 200, 299] if less == 1 else [100, 201, 300])
    every_row = db.held(*run("DELETE FROM orders WHERE :a = :a", a=1))
    assert "rows_affected: 3" in db.shown(every_row)
    assert direct.finance.approve(every_row["calls"][0]).status_code == 422  # It needs a note.
    db.deny(every_row)
    db.deny(db.held(*run("SELECT :a, ':a'", a="INTO copied FROM orders WHERE")))
    for call in (run("DELETE FROM orders WHERE id = ':id'", id=1), run("DELETE FROM orders WHERE id = :id", id="1'")):
        uncounted = db.held(*call)
        state, text = db.preview(uncounted)
        assert (state, "counts rows only for" in text) == ("failed", True)
        db.deny(uncounted)

    for query in ("DELETE FROM orders", "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone"):
        chat = db.held(*run(query))
        assert direct.finance.approve(chat["calls"][0]).status_code == 422  # It needs a note.
        db.deny(chat)
    db.deny(db.held(*run("EXPLAIN ANALYZE DELETE FROM orders WHERE id = 1")))
    # The driver pastes the parameter between the statement's own quotes, so its text is run as SQL.
    pasted = db.held(*run("SELECT ':text'", text="; CREATE TABLE pasted (); SELECT "))
    assert not has_table("pasted")
    db.approve(pasted)
    assert has_table("pasted")

    hidden_drop = db.held(*run("select 1; do $$ begin execute 'dr'||'op table orders'; end $$"))
    assert totals() == [100, 201, 300]
    db.approve(hidden_drop, reason="The table is no longer needed")
    assert not has_table("orders")


def test_files_outside_the_folder_are_neither_read_nor_changed(direct, tmp_path):
    root = tmp_path / "share"
    public, pay, menu = root / "public", root / "hr/pay.txt", root / "public/menu.txt"
    for file, text in ((pay, "salary-of-the-manager"), (menu, "Soup"), (root / "public-old/menu.txt", "Stew")):
        file.parent.mkdir(parents=True)
        file.write_text(text)
    files = Guarded(direct, local(official.node("server-filesystem", root)), folder=str(public))
    assert files.offer["suggested"] == str(root)
    assert sorted(files.effects.values()) == [["allow"], *[["allow", "deny"]] * 9, *[["ask", "deny"]] * 4]

    def contents():
        return {file: file.read_text() for file in root.rglob("*") if file.is_file()}

    before = contents()
    forbidden = [
        *(("read_text_file", {"path": path}) for path in (f"{public}/../hr/pay.txt", "public/../hr/pay.txt")),
        ("read_text_file", {"path": str(root / "public-old/menu.txt")}),
        ("read_multiple_files", {"paths": [str(menu), str(pay)]}),
        ("search_files", {"path": str(root), "pattern": "**/*.txt"}),
        ("write_file", {"path": str(pay), "content": "0"}),
        ("move_file", {"source": str(pay), "destination": str(public / "pay.txt")}),
        ("move_file", {"source": str(menu), "destination": str(root / "hr/menu.txt")}),
    ]
    assert (states(files.ask(*forbidden)), contents()) == (["blocked"] * len(forbidden), before)
    assert "salary" not in direct.told()
    assert f"Use only absolute paths inside {public}." in direct.told()

    chat = files.ask(
        ("read_text_file", {"path": str(menu)}),
        ("read_multiple_files", {"paths": [str(menu)]}),
        ("list_directory", {"path": str(public)}),
    )
    assert (states(chat), chat["calls"][0]["result"]) == (["succeeded"] * 3, "Soup")

    files.deny(files.held("move_file", {"source": str(menu), "destination": str(public / "old.txt")}))
    write = files.held("write_file", {"path": str(menu), "content": "Salad"})
    assert ("Soup" in files.shown(write), contents()) == (True, before)
    restart(direct)  # It ends the server's process, in which only reads have run.
    direct.sweep()
    assert direct.finance.get(f"calls/{write['calls'][0]['id']}")["session_was_lost"] is False
    files.approve(write)
    assert contents() == before | {menu: "Salad"}

    edits = [{"oldText": "Salad", "newText": "Pie"}]
    edit = files.held("edit_file", {"path": str(menu), "edits": edits, "dryRun": False})
    assert ("+Pie" in files.shown(edit), contents()) == (True, before | {menu: "Salad"})
    files.approve(edit)
    assert contents() == before | {menu: "Pie"}

    new = files.held("write_file", {"path": str(public / "wines.txt"), "content": "Red"})
    assert files.preview(new)[0] == "failed"  # There is no file to compare with.
    files.approve(new)
    assert (public / "wines.txt").read_text() == "Red"

    late = files.held("write_file", {"path": str(public / "teas.txt"), "content": "Green"})
    assert files.preview(late)[0] == "failed"
    (public / "teas.txt").write_text("Black")
    direct.finance.approve(late["calls"][0])
    direct.settle()
    again = direct.finance.get(f"calls/{late['calls'][0]['id']}")
    assert (again["state"], again["preview"]["text"]) == ("pending", "Black")
    assert (public / "teas.txt").read_text() == "Black"


def test_one_repository_is_read_and_changed_only_when_approved(direct, tmp_path):
    handbook, payroll, nested = (tmp_path / name for name in ("handbook", "payroll", "handbook/private"))
    (tmp_path / ".gitconfig").write_text("[user]\nname = support\nemail = support@example.com\n")

    def git(repository, *arguments):
        env = {"PATH": official.PATH, "HOME": str(tmp_path)}
        return subprocess.check_output(["git", "-C", repository, *arguments], env=env, text=True)

    for repository, subject in ((handbook, "Start"), (payroll, "Raise a salary"), (nested, "Cut a salary")):
        repository.mkdir()
        git(repository, "init", "--quiet")
        git(repository, "commit", "--quiet", "--allow-empty", "--message", subject)
    (handbook / "note.txt").write_text("Refund 1042")
    server = local(official.python("mcp-server-git"), env={"HOME": str(tmp_path)})
    tools, at = Guarded(direct, server, repository=str(handbook)), {"repo_path": str(handbook)}
    assert sorted(tools.effects.values()) == [*[["allow", "deny"]] * 7, *[["ask", "deny"]] * 5]

    forbidden = [
        *(("git_log", {"repo_path": str(path)}) for path in (payroll, nested, f"{handbook}/../payroll", "payroll")),
        ("git_create_branch", {"repo_path": str(payroll), "branch_name": "mine"}),
        ("git_diff", {**at, "target": f"--output={tmp_path}/diff.txt"}),
        *(("git_add", {**at, "files": ["note.txt", file]}) for file in ("../.gitconfig", f"{tmp_path}/.gitconfig")),
    ]
    assert states(tools.ask(*forbidden)) == ["blocked"] * len(forbidden)
    assert ("salary" in direct.told(), f"Give exactly {handbook} as repo_path." in direct.told()) == (False, True)
    assert (git(payroll, "branch", "--list", "mine"), (tmp_path / "diff.txt").exists()) == ("", False)

    chat = tools.ask(
        ("git_status", {"repo_path": f"{handbook}/"}),
        ("git_diff", {**at, "target": "HEAD"}),
        ("git_branch", {**at, "branch_type": "local", "contains": None}),
        ("git_log", at),
    )
    assert (states(chat), "Start" in chat["calls"][-1]["result"]) == (["succeeded"] * 4, True)

    add = tools.held("git_add", {**at, "files": ["note.txt"]})
    assert git(handbook, "ls-files") == ""
    tools.approve(add)
    commit = tools.held("git_commit", {**at, "message": "Add a note"})
    assert "+Refund 1042" in tools.shown(commit)
    assert git(handbook, "log", "--format=%s") == "Start\n"
    tools.approve(commit)
    assert git(handbook, "log", "--format=%s") == "Add a note\nStart\n"

    (handbook / "note.txt").write_text("Refund 1043")
    git(handbook, "add", "note.txt")
    index = (handbook / ".git/index").read_bytes()
    reset = tools.held("git_reset", at)
    assert ("+Refund 1043" in tools.shown(reset), (handbook / ".git/index").read_bytes()) == (True, index)
    tools.approve(reset)
    assert git(handbook, "diff", "--cached") == ""
