"""Prices, and answers that report the usage that a test wants."""

from itertools import count

from chatapp.providers.models import ChatModel
from tests.fakes.provider import Raw

_ids = count()


def set_model(**fields):
    ChatModel.objects.update(**fields)


def set_prices():
    """A token of input costs a tenth of a cent."""
    set_model(input_price=1000, cached_input_price=100, output_price=4000)


def answer_using(sent, received=0, cached=0, reasoning=0):
    number = next(_ids)
    usage = {
        "input_tokens": sent,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": received,
        "output_tokens_details": {"reasoning_tokens": reasoning},
    }
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    message = {"type": "message", "id": f"msg_u{number}", "role": "assistant", "status": "completed", "content": [text]}
    response = {"id": f"resp_u{number}", "status": "completed", "output": [message], "usage": sent and usage}
    return Raw([{"type": "response.completed", "response": response}])


def timeline(person, chat, turn=-1):
    turn_id = person.get(f"conversations/{chat['id']}/usage")["turns"][turn]["id"]
    return {"id": turn_id, **person.get(f"turns/{turn_id}/timeline")}


def requests(person, chat, turn=-1):
    return [person.get(f"requests/{each['id']}") for each in timeline(person, chat, turn)["requests"]]
