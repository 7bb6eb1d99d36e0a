import agents from '../agent/agents.ts'
import briefing from '../agent/briefing/index.ts'
import budget from '../agent/budget.ts'
import childAgents from '../agent/children/index.ts'
import namedAgents from '../agent/children/named.ts'
import commands from '../agent/commands.ts'
import compaction from '../agent/compaction.ts'
import instructions from '../agent/instructions.ts'
import llm from '../agent/llm.ts'
import loop from '../agent/loop.ts'
import markdownCommands from '../agent/markdown-commands.ts'
import persona from '../agent/persona.ts'
import prompt from '../agent/prompt.ts'
import refusals from '../agent/refusals.ts'
import repeats from '../agent/repeats.ts'
import retry from '../agent/retry.ts'
import structuredOutput from '../agent/structured-output.ts'
import findTools from '../code-mode/find-tools.ts'
import codePrompt from '../code-mode/prompt.ts'
import readOutput from '../code-mode/read-output.ts'
import runCode from '../code-mode/run-code.ts'
import savedPrograms from '../code-mode/saved/index.ts'
import codeRuntime from '../isolate/index.ts'
import type { Plugin } from '../kernel/index.ts'
import externalAgents from '../providers/agents/index.ts'
import disk from '../providers/disk.ts'
import e2bFs from '../providers/e2b/fs.ts'
import e2bSubprocess from '../providers/e2b/subprocess.ts'
import chatModels from '../providers/llm/chat.ts'
import messagesModels from '../providers/llm/messages.ts'
import responsesModels from '../providers/llm/responses.ts'
import sessions from '../providers/log/index.ts'
import overlay from '../providers/overlay.ts'
import sandbox from '../providers/sandbox/index.ts'
import searchEngines from '../providers/search.ts'
import secrets from '../providers/secrets.ts'
import snapshots from '../providers/snapshots/index.ts'
import sshFs from '../providers/ssh/fs.ts'
import sshSubprocess from '../providers/ssh/subprocess.ts'
import subprocess from '../providers/subprocess.ts'
import telemetry from '../providers/telemetry.ts'
import watch from '../providers/watch.ts'
import creator from '../tools/authored/creator.ts'
import reloadGate from '../tools/authored/gate.ts'
import authoredTools from '../tools/authored/index.ts'
import askUser from '../tools/builtin/ask-user.ts'
import files from '../tools/builtin/files.ts'
import jobs from '../tools/builtin/jobs.ts'
import llmTool from '../tools/builtin/llm.ts'
import lsp from '../tools/builtin/lsp/index.ts'
import minimalTools from '../tools/builtin/minimal/index.ts'
import readImage from '../tools/builtin/read-image.ts'
import search from '../tools/builtin/search.ts'
import bash from '../tools/builtin/shell.ts'
import skills from '../tools/builtin/skills.ts'
import terminals from '../tools/builtin/terminals.ts'
import todos from '../tools/builtin/todos.ts'
import webFetch from '../tools/builtin/web/fetch.ts'
import webSearch from '../tools/builtin/web/search.ts'
import tools from '../tools/core/registry.ts'
import subagents from '../tools/delegation/index.ts'
import mcp from '../tools/mcp/index.ts'
import openapi from '../tools/openapi/index.ts'
import approval from '../tools/policy/approval.ts'
import policy from '../tools/policy/index.ts'
import plan from '../tools/policy/plan.ts'
import shellHooks from '../tools/shell-hooks/index.ts'

const plugins = [
  agents,
  approval,
  askUser,
  authoredTools,
  bash,
  briefing,
  budget,
  chatModels,
  childAgents,
  codePrompt,
  codeRuntime,
  commands,
  compaction,
  refusals,
  creator,
  disk,
  e2bFs,
  e2bSubprocess,
  externalAgents,
  files,
  findTools,
  instructions,
  jobs,
  llm,
  llmTool,
  loop,
  lsp,
  markdownCommands,
  mcp,
  openapi,
  messagesModels,
  minimalTools,
  namedAgents,
  overlay,
  persona,
  plan,
  policy,
  prompt,
  readImage,
  readOutput,
  reloadGate,
  repeats,
  responsesModels,
  retry,
  runCode,
  sandbox,
  savedPrograms,
  search,
  searchEngines,
  secrets,
  sessions,
  shellHooks,
  skills,
  snapshots,
  sshFs,
  sshSubprocess,
  structuredOutput,
  subagents,
  subprocess,
  telemetry,
  terminals,
  todos,
  tools,
  watch,
  webFetch,
  webSearch,
]

/** What `use` can name, by the plugin's own name. */
export const builtins: ReadonlyMap<string, Plugin> = new Map(plugins.map((plugin) => [plugin.name, plugin]))
