users:                      # groups are made when first named
  - {username: support, password: "${SUPPORT_PASSWORD}"}
  - {username: finance-1, email: finance-1@example.com, groups: [finance]}
  - {username: admin, admin: true}
providers:
  - name: main
    kind: openai
    base_url: http://127.0.0.1:9000/v1
    api_key: ${OPENAI_API_KEY}
    project: ocid1...
    honours_approvals: true
    store: true
    models: [gpt-4.1]
servers:
  - label: store
    url: http://127.0.0.1:9001/mcp
    description: Orders and refunds
    mode: auto
    token: ${STORE_TOKEN}
    allowed_tools: [get_order, refund_order]
rules:
  - {name: Reads, server: store, tool: "get_*", effect: allow}
  - name: Refunds
    server: store
    tool: refund_order
    when: args.amount > 500
    effect: ask
    reviewers: finance
    approvals: 2
    self_approval: false
    expires: 24h
