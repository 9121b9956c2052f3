"""Building a rule's stages in the editor."""

from playwright.sync_api import expect

from tests.browser.pages import button, link


def test_stages_are_added_reordered_and_removed(site, page_for, request):
    api = site.person("admin")
    made = api.post("rules", name="Staged", server="store", tool="echo", effect="ask", reviewers="Finance", approvals=2)
    path = f"rules/{made.json()['id']}"
    request.addfinalizer(lambda: api.request("DELETE", path, None))
    admin = page_for("admin", f"/{path}/")
    preview = admin.locator("#rule-preview")
    first, second, third = (admin.get_by_role("group", name=f"Stage {number}") for number in (1, 2, 3))

    button(admin, "Ask a manager, ask in stages or escalate").click()
    expect(admin.get_by_label("Reviewers")).to_be_hidden()
    button(admin, "Add a stage").click()
    second.get_by_label("Asks").select_option("manager")
    expect(second.get_by_label("Approvals")).to_be_hidden()
    expect(preview).to_contain_text("two people from Finance, then the requester's manager")
    button(second, "Move up").click()
    expect(preview).to_contain_text("the requester's manager, then two people from Finance")
    expect(preview).to_contain_text("no manager who can decide")

    first.get_by_label("Escalates to").select_option(label="Finance")
    first.get_by_label("After").fill("4h")
    admin.get_by_text("More settings").click()
    admin.get_by_label("may be decided in Slack").uncheck()
    button(admin, "Add a stage").click()
    button(admin, "Save rule").click()
    expect(admin.locator("#id_stages_error")).to_contain_text("Stage 3: Say whom it asks")
    button(third, "Remove").click()
    expect(preview).to_contain_text("manager (or, after 4 h, Finance too), then two people from Finance")
    button(admin, "Save rule").click()
    link(admin, "Edit Staged").click()
    saved = api.get(path)
    stages = [(stage["reviewers"], stage["approvals"], stage["escalate_after"]) for stage in saved["stages"]]
    assert (stages, saved["in_slack"]) == ([(None, 1, "4 h"), ("Finance", 2, None)], False)

    expect(button(first, "Move up")).to_be_disabled()
    button(first, "Remove").click()
    button(first, "Remove").click()
    expect(admin.get_by_label("Approvals needed")).to_have_value("2")
    button(admin, "Save rule").click()
    expect(link(admin, "Edit Staged")).to_be_visible()
    assert (api.get(path)["reviewers"], len(api.get(path)["stages"])) == ("Finance", 1)
