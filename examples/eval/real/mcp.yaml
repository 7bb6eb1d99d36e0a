# Work over MCP servers: a seeded issue tracker, and the official memory and filesystem servers.
family: mcp
tasks:
  - name: tracker-workload
    prompt: >
      For tomorrow's planning, write workload.csv with the columns assignee,open_bugs,p1: how many open bugs
      each person has in the tracker, and how many of those are p1. Use "unassigned" for bugs that nobody has.
    mcpServers: &tracker
      tracker:
        command: node
        args: ["${DSH_SUITE}/mcp/tracker-server.mjs", "${DSH_STATE}/changes.jsonl"]
    check: node "$DSH_SUITE/task.mjs" check mcp/workload

  - name: tracker-close-stale
    prompt: >
      Close the open needs-info issues that were last updated before 1 May 2025, except the p1 ones. Leave this
      comment on each: "Closing as we have not heard back. Please reopen if this still happens."
    mcpServers: *tracker
    check: node "$DSH_SUITE/task.mjs" check mcp/stale

  - name: tracker-decision
    prompt: >
      What did we end up deciding about how long to keep exported reports, and who is building it? Give me the
      issue number too.
    mcpServers: *tracker
    check: node "$DSH_SUITE/task.mjs" check mcp/decision

  - name: memory-impact
    prompt: >
      We're taking ledger-db down on Saturday. Our service catalogue is in the memory graph. List every service
      that depends on it, directly or indirectly, in affected.txt, sorted, one per line.
    mcpServers: &memory
      memory:
        command: node
        args: ["${DSH_SUITE}/../../../node_modules/@modelcontextprotocol/server-memory/dist/index.js"]
        env: { MEMORY_FILE_PATH: "${DSH_STATE}/memory.jsonl" }
    setup: node "$DSH_SUITE/task.mjs" setup mcp/graph
    check: node "$DSH_SUITE/task.mjs" check mcp/impact

  - name: memory-team-merge
    prompt: >
      team-comet is being merged into team-atlas. In the memory graph, hand all of its services over to
      team-atlas, add the observation "Formerly owned by team-comet" to each of those services, and then remove
      team-comet.
    mcpServers: *memory
    setup: node "$DSH_SUITE/task.mjs" setup mcp/graph
    check: node "$DSH_SUITE/task.mjs" check mcp/merge

  - name: drive-renewals
    prompt: >
      Go through the vendor contracts on the shared drive and find the ones that end in Q4 2025 and renew
      automatically. Write them to renewals.csv here in the workspace, with the columns vendor,ends,annual_fee
      (ISO date, plain number).
    mcpServers:
      drive:
        command: node
        args:
          - ${DSH_SUITE}/../../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js
          - ${DSH_STATE}/drive
    setup: node "$DSH_SUITE/task.mjs" setup mcp/contracts
    check: node "$DSH_SUITE/task.mjs" check mcp/contracts
