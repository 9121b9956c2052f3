"""A card shows what its call would do: on the ledger, and on real servers with the previews of their recipes."""

import subprocess
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import expect

from tests.browser.axe import assert_accessible
from tests.browser.pages import APPROVE, PHONE, ask, assert_same_after_reload, button, card, review, toast
from tests.browser.site import running_site
from tests.browser.test_pages import TOO_WIDE
from tests.fakes.provider import Say, Tool, Use
from tests.interop import official
from tests.interop.using import local
from tests.people import eventually, refund
from tests.previews import patient
from tests.previews.conftest import ORDER, Orders
from tests.services import PostgreSQL

pytestmark = pytest.mark.timeout(600)
LONG = 150_000  # milliseconds, for a step that may start a program
CLICK_ON_ARRIVAL = """() => new MutationObserver((_, observer) => {
  if (!document.querySelector("[data-preview=ready]")) return;
  observer.disconnect();
  document.querySelector("button[value=approve]").click();
}).observe(document.body, { subtree: true, childList: true, attributes: true })"""


@pytest.fixture(scope="module")
def own_site(chromium, tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("previews"), "direct", Path(patient.__file__)) as site:
        site.orders = Orders(site.ledger)
        store = {"label": "store", "url": site.ledger.url, "mode": "direct", "token": site.ledger.token}
        previews = {"refund_order": ORDER, "echo": {"tool": "show_order", "arguments": {"order_id": "int(args.text)"}}}
        declare(site, {**store, "previews": previews})
        yield site


@pytest.fixture
def site(own_site):
    yield own_site
    own_site.orders.is_broken, own_site.orders.fields["status"] = False, "paid"
    own_site.ledger.calm()
    own_site.tidy()


def declare(site, server):
    site.product.apply({"servers": [server]})
    admin = site.person("admin")
    [pk] = [each["id"] for each in admin.get("servers")["items"] if each["label"] == server["label"]]
    assert admin.post(f"servers/{pk}/test").status_code == 200
    return pk


def guard(site, label, command, env, **choices):
    """A real server with its recipe, whose reviewers are Finance."""
    pk = declare(site, {"label": label, "mode": "direct", **local(command, env=env)})
    admin, choices = site.person("admin"), {"reviewers": "Finance", **choices}
    shown = admin.post(f"servers/{pk}/recipes/preview", **choices).json()
    assert admin.post(f"servers/{pk}/recipes", hash=shown["hash"], **choices).status_code == 200


def propose(site, tool, text="Go ahead"):
    site.provider.script(Use(tool), Say("Done."))
    return site.person("support").start(text, servers=[tool.server])


def preview(page, state="ready"):
    found = page.locator(f".preview[data-preview={state}]")
    expect(found).to_be_visible(timeout=LONG)
    return found


def stop_clock(page, later=0):
    """Until `approve` moves it on, a click is too soon however slow the machine is."""
    page.evaluate("(later) => { const now = Date.now() + later; Date.now = () => now; }", later)


def approve(page):
    """As someone who has taken a moment to look."""
    stop_clock(page, later=5000)
    button(page, APPROVE).click()


def until_ran(page):
    expect(review(page)).to_have_attribute("data-state", "succeeded", timeout=LONG)


def test_nobody_approves_before_the_preview_has_arrived_and_been_noticed(site, page_for):
    page, held = page_for("support"), site.ledger.hold_next()
    site.provider.script(Use(Tool("store", "echo", {"text": "7"})), Say("Done."))
    ask(page)
    stop_clock(page)
    preview(page, "loading")
    for name in ("Approve", "Edit", "Stop asking"):
        expect(button(card(page), name)).to_be_disabled()
    expect(button(card(page), "Deny")).to_be_enabled()
    page.evaluate(CLICK_ON_ARRIVAL)
    held.release()
    expect(preview(page).locator("dd")).to_have_text(["7", "paid", site.orders.fields["iban"]])
    expect(toast(page)).to_contain_text("A preview has just arrived")
    eventually(lambda: "The preview has arrived." in page.evaluate("heard"))

    site.orders.fields["status"] = "disputed"
    approve(page)
    expect(card(page).locator(".preview-change")).to_have_text("Statuswas paid, now disputed")
    toast(page).evaluate_all("toasts => toasts.forEach((each) => each.remove())")
    button(page, APPROVE).click()
    expect(toast(page)).to_contain_text("A preview has just arrived or changed")
    assert site.ledger.count("echo") == 0
    assert_accessible(page)
    approve(page)
    assert eventually(lambda: site.ledger.count("echo")) == 1


def test_in_the_queue_a_loading_preview_can_be_denied_and_not_approved(site, page_for):
    held = site.ledger.hold_next()
    propose(site, refund)
    eventually(lambda: site.orders.reads)
    page, posted = page_for("finance-1", "/approvals/"), []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.post_data))
    preview(page, "loading")
    page.keyboard.press("a")
    page.keyboard.press("d")
    expect(review(page)).to_have_attribute("data-state", "denied")
    held.release()
    assert ["deny" in body for body in posted] == [True]


def test_a_failed_preview_is_tried_again_and_an_edit_gets_its_own(site, page_for):
    site.orders.is_broken = True
    site.provider.script(*[Use(Tool("store", "echo", {"text": text})) for text in ("1042", "7")])
    support = site.person("support")
    for _ in range(2):
        support.ask(servers=["store"])
    site.provider.script(Say("Done."))
    eventually(lambda: [call["preview"]["state"] for call in support.queue()] == ["failed"] * 2)
    page = page_for("support", "/approvals/")
    expect(preview(page, "failed")).to_contain_text("The archive is offline")
    expect(button(page, APPROVE)).to_be_enabled()
    assert_accessible(page)
    site.orders.is_broken = False
    button(page, "Try again").click()
    expect(preview(page)).to_contain_text("1042")

    url, saving, held = page.url, [], site.ledger.hold_next()
    button(page, "Edit").click()
    page.get_by_role("dialog").get_by_label("Text").fill("1043")
    page.route("**/edit/", lambda route: saving.append(route), times=1)
    button(page, "Save and approve").click()
    page.keyboard.press("j")  # which waits for the save, and is then dropped
    eventually(lambda: page.title() and saving)[0].continue_()
    expect(page.locator("[data-next-step]")).to_contain_text("If its preview shows nothing new")
    held.release()
    expect(page.locator("[data-next-step]")).to_contain_text("Look at its preview, then approve.")
    expect(preview(page)).to_contain_text("1043")
    assert (page.url, site.ledger.count("echo")) == (url, 0)
    assert_same_after_reload(page)
    approve(page)
    until_ran(page)
    page.get_by_text("Its preview, from while it waited").click()
    expect(preview(page)).to_contain_text("1043")


def test_an_update_of_500_rows_shows_the_count(site, page_for):
    official.install()
    with PostgreSQL() as server, psycopg.connect(server.url(), autocommit=True) as database:
        database.execute("CREATE TABLE tickets AS SELECT id, 'open' AS status FROM generate_series(1, 620) id")
        env = {"DB_URL": server.url().replace("postgresql:", "postgresql+psycopg2:")}
        guard(site, "db", official.python("mcp-alchemy"), env, recipe="sql", dialect="postgres")
        page = page_for("finance-1", "/approvals/")
        update = "UPDATE tickets SET status = 'closed' WHERE id <= 500"
        propose(site, Tool("db", "execute_query", {"query": update}), "Close the old tickets")
        expect(preview(page).locator(".preview-number")).to_have_text("500 Rows affected")
        closed = "SELECT count(*) FROM tickets WHERE status = 'closed'"
        assert database.execute(closed).fetchone() == (0,)
        approve(page)
        until_ran(page)
        assert database.execute(closed).fetchone() == (500,)


def test_a_change_to_one_line_of_120_shows_a_short_diff(site, page_for, tmp_path):
    official.install()
    file, text = tmp_path / "handbook.txt", "".join(f"Rule {number}: be kind.\n" for number in range(1, 121))
    file.write_text(text)
    guard(site, "files", official.node("server-filesystem", tmp_path), {}, recipe="filesystem", folder=str(tmp_path))
    changed = text.replace("Rule 60: be kind.", "Rule 60: be brief.")
    calls = [
        ("write_file", {"content": changed}, ["Rule 60: be kind.", "Rule 60: be brief."]),
        (
            "edit_file",
            {"edits": [{"oldText": "brief", "newText": "fair"}]},
            ["Rule 60: be brief.", "Rule 60: be fair."],
        ),
    ]
    for tool, arguments, lines in calls:
        chat = propose(site, Tool("files", tool, {"path": str(file), **arguments}), "Change rule 60")
        [call] = eventually(site.person("finance-1").queue, seconds=LONG / 1000)
        page = page_for("finance-1", f"/calls/{call['id']}/", **PHONE)
        expect(preview(page).locator(":is(.is-removed, .is-added) > .value")).to_have_text(lines)
        assert preview(page).inner_text().count("Rule") <= 10
        assert (lines[0] in file.read_text(), page.evaluate(TOO_WIDE)) == (True, False)
        assert_accessible(page)
        approve(page)
        until_ran(page)
        site.person("support").wait(chat)
    assert file.read_text() == changed.replace("brief", "fair")


def test_a_file_that_was_staged_while_a_commit_waited_is_shown_and_not_committed(site, page_for, tmp_path):
    official.install()
    (tmp_path / ".gitconfig").write_text("[user]\nname = support\nemail = support@example.com\n")
    repository, home = tmp_path / "handbook", {"HOME": str(tmp_path)}
    repository.mkdir()

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=repository, env={"PATH": official.PATH, **home})

    def stage(name, text):
        (repository / name).write_text(text)
        git("add", name)

    git("init", "--quiet")
    stage("README.md", "# Handbook\n\nWe recieve returns for 30 days.\n")
    git("commit", "--quiet", "--message", "Start")
    stage("README.md", "# Handbook\n\nWe receive returns for 30 days.\n")
    guard(site, "git", official.python("mcp-server-git"), home, recipe="git", repository=str(repository))
    page = page_for("finance-1", "/approvals/")
    propose(site, Tool("git", "git_commit", {"repo_path": str(repository), "message": "Fix typo"}), "Commit the fix")
    expect(preview(page).locator(".is-file")).to_have_text(["README.md"])

    stage("salaries.csv", "role,salary\nmanager,90000\n")
    approve(page)
    expect(page.locator(".preview-change")).to_have_text("salaries.csvNew 2 added, 0 removed", timeout=LONG)
    expect(review(page)).to_contain_text("The preview has changed, so the call was not sent.")
    expect(preview(page).locator(".is-file")).to_have_text(["README.md", "salaries.csv"])
    expect(preview(page).locator(".is-added").last).to_contain_text("manager,90000")
    assert git("log", "--format=%s") == b"Start\n"
    assert_same_after_reload(page)
    assert_accessible(page)
