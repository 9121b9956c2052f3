# The least that OGX needs to serve the Responses API with hosted MCP. ogx.py sets the variables.
version: 2
distro_name: sayso-tests

server:
  host: 127.0.0.1  # the default is every interface
  port: ${env.PORT}

apis: [responses, inference, tool_runtime, files, vector_io]

providers:
  responses:
    - provider_id: responses
      provider_type: inline::builtin
      config:
        persistence:
          responses: {backend: sql_default, table_name: responses}
        memory_config: {enabled: false}
        # With no mapping there is no tokenizer to download.
        compaction_config: {model_tokenizer_mappings: {}}
  inference:
    - provider_id: scripted
      provider_type: remote::vllm
      config:
        base_url: ${env.BACKEND_URL}
        api_token: unused
  tool_runtime:
    - provider_id: mcp
      provider_type: remote::model-context-protocol
  # Unused, but the Responses provider depends on both.
  vector_io: []
  files:
    - provider_id: files
      provider_type: inline::localfs
      config:
        storage_dir: ${env.STATE}/files
        metadata_store: {backend: sql_default, table_name: files}

storage:
  backends:
    kv_default: {type: kv_sqlite, db_path: "${env.STATE}/keys.sqlite3"}
    sql_default: {type: sql_sqlite, db_path: "${env.STATE}/tables.sqlite3"}
  stores:
    metadata: {backend: kv_default, namespace: registry}
    connectors: {backend: sql_default, table_name: connectors}
    conversations: {backend: sql_default, table_name: conversations}
    inference: {backend: sql_default, table_name: inference}
    prompts: {backend: sql_default, table_name: prompts}
