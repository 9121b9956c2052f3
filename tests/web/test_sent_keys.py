def test_only_its_sender_learns_where_a_message_with_a_key_went(direct):
    sender = direct.browser("support")
    chat = sender.post("/chats/start/", {"text": "Hello", "key": "1-2"})["HX-Redirect"]
    direct.support.ask("Without a key")
    asked = [(sender, "1-2"), (sender, "3-4"), (sender, ""), (direct.browser("outsider"), "1-2")]
    assert [browser.get(f"/drafts/?key={key}").json()["chat"] for browser, key in asked] == [chat, None, None, None]
    sender.logout()
    assert "chat" not in sender.get("/drafts/?key=1-2").json()
