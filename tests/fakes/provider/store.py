from tests.fakes.provider.errors import ApiError, Refusal


class Store:
    """Stored responses, each with the items that led to it."""

    def __init__(self):
        self.kept = {}
        self._lost = set()

    def keep(self, response, context):
        self.kept[response["id"]] = (response, context)

    def lose(self, response_id):
        self.kept.pop(response_id, None)
        self._lost.add(response_id)

    def lose_all(self):
        for response_id in list(self.kept):
            self.lose(response_id)

    def get(self, response_id):
        if response_id not in self.kept:
            raise ApiError(f"Response with id '{response_id}' not found.", status=404)
        return self.kept[response_id][0]

    def items_through(self, response_id):
        if response_id is None:
            return []
        response, context = self.kept.get(response_id, (None, None))
        if response is None or response.get("status") == "in_progress":
            # A client cannot know that we lost a response, so asking for that one is not its mistake.
            error = ApiError if response_id in self._lost else Refusal
            message = f"Previous response with id '{response_id}' not found."
            raise error(message, param="previous_response_id", code="previous_response_not_found")
        return context + response.get("output", [])
