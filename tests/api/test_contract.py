from tests.api.document import operations_in


def test_the_document_gives_each_operation_a_summary_a_scope_and_its_errors(client):
    schema = client.get("/api/v1/openapi.json").json()
    operations = operations_in(schema)
    # For a route without a summary, Ninja puts its function's name in title case.
    assert [name for name, each in operations.items() if each["summary"].istitle()] == []
    assert {tag for each in operations.values() for tag in each["tags"]} == {tag["name"] for tag in schema["tags"]}
    assert schema["components"]["securitySchemes"] == {"TokenAuth": {"type": "http", "scheme": "bearer"}}
    assert all({"401", "403", "422"} <= each["responses"].keys() for each in operations.values())
    scopes = {name: each["security"][0]["TokenAuth"] for name, each in operations.items()}
    named = ["GET rules", "POST conversations/{id}/messages", "POST calls/{id}/decision", "DELETE servers/{id}"]
    assert [scopes[name] for name in named] == [["read"], ["chat"], ["decide"], ["manage"]]


def test_the_account_page_links_to_a_reference_of_every_operation(direct):
    browser = direct.browser("support")
    assert 'href="/api/docs/"' in browser.get("/accounts/").text
    operations = operations_in(browser.get("/api/v1/openapi.json").json())
    assert browser.get("/api/docs/").text.count("<details id=") == len(operations)


def test_the_reference_gives_the_public_address_whatever_a_proxy_passes_on(direct, settings):
    browser = direct.browser("support")
    settings.PUBLIC_URL = "https://sayso.example.com"
    assert "<code>https://sayso.example.com/api/v1/</code>" in browser.get("/api/docs/").text
