import type { ToolName } from '../seams/code-runtime.ts'

/** The tools of dsh that do the job of each tool of Claude Code. */
const counterparts: Record<string, string[]> = {
  Bash: [
    'bash',
    'job_start',
    'job_output',
    'job_kill',
    'terminal_open',
    'terminal_send',
    'terminal_read',
    'terminal_close',
  ],
  Read: ['read', 'read_image'],
  Write: ['write'],
  Edit: ['edit'],
  MultiEdit: ['edit'],
  Glob: ['glob'],
  LS: ['glob'],
  Grep: ['grep'],
  WebFetch: ['web_fetch'],
  WebSearch: ['web_search'],
  TodoWrite: ['todo_write'],
  Task: ['subagent'],
  Agent: ['subagent'],
  Skill: ['skill'],
  AskUserQuestion: ['ask_user'],
  ExitPlanMode: ['exit_plan_mode'],
}

/** What Claude Code would call a tool, the usual name first. Empty if it has no such tool. */
export function claudeNamesOf({ name, namespace }: ToolName): string[] {
  if (namespace !== undefined) return [`mcp__${namespace}__${name}`]
  return Object.keys(counterparts).filter((key) => counterparts[key]?.includes(name))
}
