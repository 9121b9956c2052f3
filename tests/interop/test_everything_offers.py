"""The prompts and resources of the reference server everything."""

import pytest

from chatapp.chats.models import Attachment
from chatapp.servers.models import Server
from tests.interop import official
from tests.interop.using import LABEL, Usage, local

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600), pytest.mark.usefixtures("official_programs")]


def test_its_prompts_and_resources_become_text_and_drafts(direct):
    person = Usage(direct, local(official.node("server-everything", "stdio"))).person
    path = f"servers/{Server.objects.get(label=LABEL).pk}"

    def take(kind, name, **arguments):
        reply = person.post(f"{path}/{kind}", name=name, arguments=arguments)
        assert reply.status_code == 201, reply.content
        files = [Attachment.objects.get(pk=file["id"]) for file in reply.json()["attachments"]]
        return reply.json()["text"], [file.excerpt for file in files]

    assert {"simple-prompt", "args-prompt"} < {each["name"] for each in person.get(f"{path}/prompts")["items"]}
    assert "Chicago" in take("prompts", "args-prompt", city="Chicago")[0]
    assert "Resource 3" in take("prompts", "resource-prompt", resourceType="Text", resourceId="3")[1][0]

    text, blob, document, *_ = person.get(f"{path}/resources")["items"]
    for template in (text, blob):
        assert "Resource 7" in take("resources", template["name"], resourceId="7")[1][0]
    assert take("resources", document["name"])[1][0].startswith("#")
