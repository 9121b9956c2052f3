# The server scenarios that do not pass through the gateway, by reason. A warning counts as a failure.
# An entry is a scenario, or one of its checks as scenario:check. It may end in *.
# The test also fails when something that an entry covers starts to pass.
2025-11-25:
  The gateway offers tools only:
    - completion-complete
    - logging-set-level
    - prompts-*
    - resources-*
    - tools-call-with-logging
  Sayso offers no sampling, and a server's question goes to a person in Sayso, not to the agent:
    - elicitation-*
    - tools-call-elicitation
    - tools-call-sampling
  The gateway is stateless, and the suite warns when it gets no session or resumable stream, both of which are optional:
    - server-sse-multiple-streams:server-sse-multiple-streams-session
    - server-sse-polling:server-sse-polling-session
    - server-sse-polling:server-sse-priming-event
    - server-sse-polling:server-sse-retry-field

2026-07-28:
  The gateway offers tools only:
    - caching:sep-2549-prompts-list-caching-hints
    - caching:sep-2549-resources-list-caching-hints
    - caching:sep-2549-resources-templates-list-caching-hints
    - completion-complete
    - prompts-*
    - resources-*
    - sep-2164-resource-not-found
  Sayso offers no sampling or roots, and a server's question goes to a person in Sayso, not to the agent:
    - input-required-result-basic-*
    - input-required-result-capability-check
    - input-required-result-ignore-extra-params
    - input-required-result-missing-input-response
    - input-required-result-multi*
    - input-required-result-non-tool-request
    - input-required-result-request-state
    - input-required-result-result-type
    - input-required-result-tampered-state
    - server-stateless:sep-2575-missing-capability-http-400
    - server-stateless:sep-2575-server-rejects-undeclared-capability
    - tasks-mrtr-*
  Only a call that waits for a person becomes a task, and here a rule allows every call:
    - tasks-capability-negotiation:tasks-per-request-meta-opt-in
    - tasks-dispatch-and-envelope
    - tasks-lifecycle
    - tasks-request-headers
    - tasks-request-state-removal
    - tasks-wire-fields
  No tool requires tasks, since any agent can use sayso_wait:
    - tasks-required-task-error
