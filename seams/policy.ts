import type { Agent } from './agent.ts'

export interface Policy {
  /** One sentence for each rule whose `tool` matches nothing, or whose `path` or `command` is written wrongly. Refresh the agent's tools first. */
  unmatchedRules(agent: Agent): string[]
}

declare module '../kernel/types.ts' {
  interface Services {
    'dsh:policy': Policy
  }
  interface Events {
    /** Collects the namespaces whose tools are not known, such as that of an MCP server that is slow, down or disabled. */
    'tools/unlisted'(namespaces: string[]): void
  }
}
