// A call, or a whole program, as the protocol's tool call.
import { resolve } from 'node:path'
import type { ToolCall, ToolCallContent, ToolCallLocation, ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk'
import { describeHeldBack } from '../../base/answers.ts'
import { argsOf, neverMade, sourceOf } from '../../base/call-tree.ts'
import { runCodeName } from '../../base/calls.ts'
import { netChanges } from '../../base/diff.ts'
import { isObject } from '../../base/json.ts'
import { brief, cutMiddle, plural } from '../../base/text.ts'
import type { SessionEvents } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { CallRecord } from '../../seams/records.ts'
import { answerOf, programStatus } from '../../session/views/audit.ts'
import { commandFailureOf, commandOutputOf, resultText } from '../../session/views/results.ts'
import { subjectOf } from '../render/preview.ts'
import { codeBlock, imageBlock, textContent } from './content.ts'
import { madeDiffs } from './diffs.ts'

/** Keys are masked before a text is cut, since half a key would not be recognised afterwards. */
export type Mask = <Value>(value: Value) => Value

const titleChars = 120
const resultChars = 8000

const toolsOfKind: Partial<Record<ToolKind, string[]>> = {
  read: ['read', 'read_image', 'read_output', 'job_output', 'terminal_read', 'skill'],
  edit: ['write', 'edit', 'str_replace_editor'],
  search: ['glob', 'grep', 'find_tools', 'lsp', 'web_search'],
  execute: [runCodeName, 'bash', 'job_start', 'job_kill', 'terminal_open', 'terminal_send', 'terminal_close'],
  think: ['llm', 'todo_write', 'subagent', 'subagent_send'],
  fetch: ['web_fetch'],
  switch_mode: ['exit_plan_mode'],
}

const kindOfTool = new Map(
  Object.entries(toolsOfKind).flatMap(([kind, tools]) => tools.map((tool) => [tool, kind as ToolKind])),
)

/** Subagents number their calls in logs of their own, so the session is part of the id. */
export const toolCallId = (session: string, call: number): string => `${session}-${call}`

/** What is known of a call before it runs. Its arguments must be masked already. */
export function describeCall(call: SessionEvents['tool/call'], root: string): Omit<ToolCall, 'toolCallId'> {
  const { tool, args, line } = call
  const { code, description } = isObject(args) ? args : {}
  const described = { name: tool, kind: kindOfTool.get(tool) ?? 'other', rawInput: shortened(args) }
  if (tool === runCodeName) {
    const title = brief(typeof description === 'string' && description ? description : 'Program', titleChars)
    return { ...described, title, content: typeof code === 'string' ? [textContent(codeBlock(code, 'ts'))] : [] }
  }
  const title = `${tool} ${subjectOf({ args }, titleChars)}${line ? ` (line ${line})` : ''}`
  return { ...described, title, locations: locationsOf(tool, args, root) }
}

/** How a call that has its result ended. */
export function describeEnd(record: CallRecord, root: string, mask: Mask): Omit<ToolCallUpdate, 'toolCallId'> {
  const { status, error, images = [] } = record.result?.data ?? {}
  if (record.call.tool === runCodeName) return describeProgramEnd(record, mask)
  const changes = neverMade(record) ? [] : netChanges(record.changes)
  const failure = error?.message ?? commandFailureOf(record)
  const value = mask(record.result?.data.value)
  // The diff says all that the result of a file tool would.
  const saysNothingMore = value === undefined || (changes.length > 0 && record.start?.data.effects === 'files')
  const texts = [saysNothingMore ? '' : valueText(record, value), cut(mask(failure ?? ''))]
  const changed = changes.slice(0, 100).map(({ path }) => ({ path: resolve(root, path) }))
  return {
    status: status === 'ok' && !failure ? 'completed' : 'failed',
    content: [
      ...madeDiffs(changes, root),
      ...asCodeBlocks(texts),
      ...images.map((image): ToolCallContent => ({ type: 'content', content: imageBlock(image) })),
    ],
    locations: changed.length > 0 ? changed : locationsOf(record.call.tool, argsOf(record), root),
  }
}

function describeProgramEnd(record: CallRecord, mask: Mask): Omit<ToolCallUpdate, 'toolCallId'> {
  const { program, result } = record
  const value = mask(program?.end?.value)
  const line = program?.end?.error?.line
  const message = (program?.end?.error ?? result?.data.error)?.message
  const { heldBack } = answerOf(record)
  const texts = [
    cut(mask(program?.logs.join('\n') ?? '')),
    value === undefined ? '' : resultText(value, resultChars),
    message ? cut(mask(line ? `Line ${line}: ${message}` : message)) : '',
    heldBack ? describeHeldBack(heldBack) : '',
  ]
  return {
    status: programStatus(record) === 'ok' ? 'completed' : 'failed',
    content: [textContent(codeBlock(sourceOf(record), 'ts')), ...asCodeBlocks(texts)],
  }
}

function valueText({ call, start }: CallRecord, value: Json): string {
  if (start?.data.effects === 'shell') return cut(commandOutputOf(value))
  if (call.tool === 'read' && isObject(value) && typeof value.content === 'string') return cut(value.content)
  return resultText(value, resultChars)
}

function locationsOf(tool: string, args: Json, root: string): ToolCallLocation[] {
  if (!isObject(args)) return []
  // The `path` of a tool that dsh does not know may be anything, such as part of a URL.
  const path = args.file_path ?? (kindOfTool.has(tool) ? args.path : undefined)
  const line = args.line ?? args.offset
  if (typeof path !== 'string') return []
  return [{ path: resolve(root, path), ...(Number.isInteger(line) && Number(line) > 0 && { line: Number(line) }) }]
}

const cut = (text: string): string =>
  cutMiddle(text, resultChars, (missing) => `… ${plural(missing, 'more character')}`)

const asCodeBlocks = (texts: string[]): ToolCallContent[] =>
  texts.filter(Boolean).map((text) => textContent(codeBlock(text)))

/** The arguments with each long string cut. */
function shortened(args: Json): Json {
  return JSON.parse(JSON.stringify(args, (_, value) => (typeof value === 'string' ? cut(value) : value)))
}
