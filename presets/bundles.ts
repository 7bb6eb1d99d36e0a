import type { Patch } from './layers.ts'

const rows = (...names: string[]): Patch => Object.fromEntries(names.map((name) => [name, { use: name }]))
const off = (...names: string[]): Patch => Object.fromEntries(names.map((name) => [name, { disabled: true }]))

export const bundles = {
  world: rows('secrets', 'sessions', 'subprocess', 'fs', 'sandbox', 'snapshots'),
  models: rows('llm', 'chat-models', 'responses-models', 'messages-models', 'retry'),
  agent: rows(
    'agents',
    'agent-loop',
    'prompt',
    'persona',
    'instructions',
    'briefing',
    'budget',
    'repeats',
    'compaction',
    'refusals',
    'commands',
    'markdown-commands',
  ),
  tools: rows(
    'tools',
    'policy',
    'approval',
    'code-runtime',
    'run-code',
    'code-prompt',
    'read-output',
    'file-tools',
    'search-tools',
    'bash',
    'jobs',
    'read-image',
    'skills',
    'shell-hooks',
  ),
  extensions: rows('authored-tools', 'reload-gate', 'saved-programs', 'mcp', 'openapi', 'find-tools'),
  delegation: rows('subagents', 'child-agents', 'named-agents', 'external-agents'),
  extras: rows(
    'terminals',
    'lsp',
    'web-fetch',
    'web-search',
    'search-engines',
    'todos',
    'llm-tool',
    'ask-user',
    'plan',
    'telemetry',
  ),
  /** For when dsh is a tool of another agent. */
  embedded: { 'llm-tool': { config: { onlyWithModel: true } } },
  live: rows('watch'),
} satisfies Record<string, Patch>

const core = ['world', 'models', 'agent', 'tools', 'extensions', 'delegation', 'extras'] as const

/** A profile is the bundles for one way of using dsh. */
export const profiles: Record<string, readonly (keyof typeof bundles)[]> = {
  headless: core,
  acp: [...core, 'live'],
  mcp: [...core, 'embedded', 'live'],
  terminal: [...core, 'live'],
  web: [...core, 'live'],
}

/** A preset decides what the model is offered. */
export const presets: Record<string, Patch> = {
  code: {},
  creator: rows('creator'),
  minimal: {
    ...off('code-prompt', 'read-output', 'file-tools', 'search-tools', 'bash', 'jobs', 'read-image', 'skills'),
    ...off(...Object.keys(bundles.extensions).filter((id) => id !== 'reload-gate')),
    ...off(...Object.keys(bundles.delegation)),
    ...off('terminals', 'lsp', 'web-fetch', 'web-search', 'search-engines', 'todos', 'llm-tool', 'ask-user'),
    ...off('briefing'),
    ...rows('minimal-tools'),
  },
  standard: off('code-prompt'),
}
