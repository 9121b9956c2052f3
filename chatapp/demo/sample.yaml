users:
  - {username: support}
  - {username: finance-1, groups: [Finance]}
  - {username: finance-2, groups: [Finance]}
  - {username: director, groups: [Directors]}
  - {username: auditor, auditor: true}
  - {username: admin, admin: true}
servers:
  - label: store
    url: ${STORE_URL}
    token: ${STORE_TOKEN}
    description: A sample shop with products, stock, orders and refunds
    previews:
      refund_order: {tool: get_order, arguments: {order_id: args.order_id}}
      set_price: {tool: search_products, arguments: {query: args.sku}}
rules:
  - {name: Reads, server: store, tool: "get_*", effect: allow}
  - {name: Searches, server: store, tool: "search_*", effect: allow}
  - {name: Refunds in chats, server: store, tool: refund_order, when: origin == "chat", effect: ask}
  - name: Refunds over 500
    server: store
    tool: refund_order
    when: args.amount > 500
    effect: ask
    stages:
      - {reviewers: Finance}
      - {reviewers: Directors, escalate_after: 4h, escalate_to: Finance}
  - name: Refunds in parts
    server: store
    tool: refund_order
    when: args.amount <= 500 && total.amount > 500
    per: args.order_id
    effect: ask
    reviewers: Finance
    approvals: 2
  - {name: Price changes, server: store, tool: set_price, effect: ask, reviewers: Finance}
  - {name: Customer email, server: store, tool: email_customer, effect: ask}
