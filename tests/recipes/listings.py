"""Tools in the shapes that published servers give them."""


def tool(name, description="", /, required=None, **arguments):
    """Each argument is a JSON type or a schema. All are required, unless `required` names some."""
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": list(arguments if required is None else required)}
    return {"name": name, "description": description, "inputSchema": schema}


def described(words):
    return {"type": "string", "description": words}


# As in postgres-mcp 0.3.0, whose `execute_sql` has a default for its SQL.
POSTGRES = [
    tool("list_schemas"),
    tool("list_objects", required=["schema_name"], schema_name="string", object_type="string"),
    tool("explain_query", required=["sql"], sql="string", analyze="boolean", hypothetical_indexes="array"),
    tool("analyze_query_indexes", queries="array"),
    tool("execute_sql", required=[], sql="string"),
]
FILES = [
    tool("read_text_file", required=["path"], path="string", head="number"),
    tool("read_multiple_files", paths={"type": "array", "items": {"type": "string"}}),
    tool("write_file", path="string", content="string"),
    tool("move_file", source="string", destination="string"),
    tool("list_allowed_directories"),
]
GIT = [
    tool("git_status", repo_path="string"),
    tool("git_diff", repo_path="string", target="string"),
    tool("git_commit", repo_path="string", message="string"),
]
