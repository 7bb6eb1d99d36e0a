// A server with no parser for its model's tool calls passes them on as the end of the answer. Besides DSML, which
// chat-markup.ts reads as it streams, these forms are common:
//
//   <tool_call>{"name": "read", "arguments": {"file_path": "a.txt"}}</tool_call>
//   <｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"file_path": "a.txt"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>
import { isObject, parseJson } from '../../base/json.ts'
import type { ModelCall } from '../../seams/llm.ts'
import { endsInCode } from './chat-markup.ts'

/** It also finds the forms of Mistral and Kimi. Those are not read, but must not pass for an answer. */
const start =
  /(?<=^|[.!])<tool_call>(?=\s*(\{|<function=|\w+\s*<arg_key>))|<｜tool▁calls▁begin｜>|\[TOOL_CALLS\](?=\s*\[\s*\{|\w+(\[ARGS\])?\{)|<\|tool_calls_section_begin\|>(?=\s*<)/m
const envelope = /<｜tool▁calls▁(begin|end)｜>/g
const call = /<tool_call>(.*?)<\/tool_call>|<｜tool▁call▁begin｜>(.*?)<｜tool▁sep｜>(.*?)<｜tool▁call▁end｜>/gs

/** Nothing if the text has no such markup outside code. `calls` is absent unless all of the markup is understood. */
export function splitTextCalls(text: string): { text: string; calls?: ModelCall[] } | undefined {
  const at = text.search(start)
  if (at < 0 || endsInCode(text.slice(0, at))) return undefined
  const markup = text.slice(at)
  const calls = [...markup.matchAll(call)].map(([, json, name = '', args = '']) =>
    json === undefined ? fromDeepSeek(name, args) : callOf(parseJson(json)),
  )
  const isWhole = markup.replace(call, '').replace(envelope, '').trim() === ''
  const areRead = isWhole && calls.length > 0 && calls.every((it) => it !== undefined)
  return { text: text.slice(0, at).trimEnd(), calls: areRead ? calls : undefined }
}

/** Older models write `function` in the name's place, and then the name and the arguments in a code block. */
function fromDeepSeek(first: string, second: string): ModelCall | undefined {
  const [, name = first, args = second] = /^(\S+)\n```json\n(.*)```\s*$/s.exec(second) ?? []
  return callOf({ name, arguments: parseJson(args) })
}

function callOf(value: unknown): ModelCall | undefined {
  if (!isObject(value) || typeof value.name !== 'string' || !isObject(value.arguments)) return undefined
  return { id: '', name: value.name, args: JSON.stringify(value.arguments) }
}
