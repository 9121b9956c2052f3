class ApiError(Exception):
    """An HTTP error in OpenAI's envelope."""

    def __init__(self, message, *, status=400, type="invalid_request_error", param=None, code=None):
        super().__init__(message)
        self.status = status
        self.body = {"error": {"message": message, "type": type, "param": param, "code": code}}


class Refusal(ApiError):
    """An error that a correct client never gets."""


def stock_error(status):
    match status:
        case 401:
            return ApiError("Incorrect API key provided.", status=401, code="invalid_api_key")
        case 424:
            return listing_failed("store")
        case 429:
            return ApiError("Rate limit reached for requests.", status=429, type="requests", code="rate_limit_exceeded")
        case _ if status >= 500:
            return ApiError("The server had an error processing your request.", status=status, type="server_error")
    return ApiError("The request could not be processed.", status=status)


def listing_failed(label):
    message = f"Error retrieving tool list from MCP server: '{label}'. Http status code: 424 (Failed Dependency)"
    return ApiError(message, status=424, type="external_connector_error", param="tools", code="http_error")
