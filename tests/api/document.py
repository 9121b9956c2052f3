def operations_in(schema):
    """An OpenAPI document's operations, by names such as "GET rules/{id}"."""
    return {
        f"{method.upper()} {path.removeprefix('/api/v1/')}": operation
        for path, by_method in schema["paths"].items()
        for method, operation in by_method.items()
    }
