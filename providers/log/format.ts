import { basename } from 'node:path'
import { isObject, parseJson } from '../../base/json.ts'
import { asText } from '../../base/replies.ts'
import { DshError } from '../../kernel/index.ts'
import type { EventType, SessionEvent } from '../../seams/events.ts'
import type { Json } from '../../seams/json.ts'
import type { SessionHeader } from '../../seams/session.ts'
import { hasMisnamedSum, sumOfHeader, withoutSum, withSum } from './checksum.ts'
import { findImplausible } from './plausible.ts'
import type { Values } from './values.ts'

/** A field of an event whose JSON is longer than this is stored by hash. */
const inlineLength = 16_384
const newline = 10
/** Lines are turned into text this many bytes at a time, which costs less than one by one. */
const blockBytes = 65_536
const wrongSum = 'it does not match its checksum'

/** What is needed to turn one session's events into lines and back. */
export interface Codec {
  file: string
  values: Values
  mask(text: string): string
  unmask(text: string): string
}

export function encodeEvent(
  { seq, time, type, data }: SessionEvent,
  { values, mask }: Codec,
  valueJson?: string,
): string {
  let fields = ''
  let stored: Record<string, string> | undefined
  for (const key in data) {
    const json: string | undefined =
      (key === 'value' && valueJson) || JSON.stringify((data as Record<string, unknown>)[key])
    if (json === undefined) continue
    if (json.length > inlineLength) stored = { ...stored, [key]: values.put(mask(json)) }
    else fields += `,${JSON.stringify(key)}:${mask(json)}`
  }
  if (stored) fields += `,"$stored":${JSON.stringify(stored)}`
  return withSum(`{"seq":${seq},"time":${time},"type":${JSON.stringify(type)},"data":{${fields.slice(1)}}`)
}

export function encodeHeader(header: SessionHeader): string {
  return `${JSON.stringify({ ...header, sum: sumOfHeader(header) })}\n`
}

export function decodeHeader(bytes: Buffer, file: string): { header: SessionHeader; end: number } {
  const end = bytes.indexOf(newline) + 1 || bytes.length
  const header = parseJson(new TextDecoder().decode(bytes.subarray(0, end)))
  if (isObject(header) && typeof header.version === 'number' && header.version > 1) {
    const message = `${file} has log format version ${header.version}, and this dsh reads version 1. Upgrade to a newer dsh.`
    throw new DshError('log-version', message)
  }
  if (!isObject(header) || header.version !== 1 || typeof header.id !== 'string') {
    throw damaged(file, 1, 'it is not a session header')
  }
  const { sum, ...fields } = header
  if (sum === undefined ? hasMisnamedSum(header) : sum !== sumOfHeader(header)) throw damaged(file, 1, wrongSum)
  // The id comes from the file's name, so that a log which was copied under another name is a session of its own.
  return { header: { ...fields, id: basename(file, '.jsonl') } as SessionHeader, end }
}

/** Decodes lines, the first of which is event `firstSeq`. `end` is where a torn last line begins, if there is one. */
export function decodeEvents(bytes: Buffer, firstSeq: number, codec: Codec): { events: SessionEvent[]; end: number } {
  const events: SessionEvent[] = []
  const unsummed: number[] = []
  const addLine = (line: string): void => {
    const seq = firstSeq + events.length
    const verified = withoutSum(line)
    const parsed = parseJson(codec.unmask(verified ?? line))
    if (verified === undefined && isObject(parsed)) {
      if (parsed.sum !== undefined || hasMisnamedSum(parsed)) throw damaged(codec.file, seq + 1, wrongSum)
      unsummed.push(seq)
    }
    events.push(eventOf(parsed, seq, codec))
  }

  const ended = bytes.lastIndexOf(newline) + 1
  for (let start = 0; start < ended; ) {
    const blockEnd = bytes.indexOf(newline, start + blockBytes) + 1 || ended
    for (const line of bytes.toString('utf8', start, blockEnd - 1).split('\n')) addLine(line)
    start = blockEnd
  }
  const rest = bytes.toString('utf8', ended)
  const unended = parseJson(rest)
  if (unended !== undefined) addLine(rest)
  // A torn line is the start of an event. A whole event with one more byte had that byte as its line ending.
  else if (isObject(parseJson(rest.slice(0, -1))))
    throw damaged(codec.file, firstSeq + events.length + 1, 'its line ending is missing')

  const implausible = firstSeq === 1 && unsummed.length > 0 && findImplausible(events, unsummed)
  if (implausible) throw damaged(codec.file, implausible.seq + 1, implausible.why)
  return { events, end: unended === undefined ? ended : bytes.length }
}

/** The last whole event of a type, found without decoding the others. */
export function decodeLast(bytes: Buffer, type: EventType, codec: Codec): SessionEvent | undefined {
  for (let before = bytes.length; before > 0; ) {
    const found = bytes.lastIndexOf(`"type":${JSON.stringify(type)}`, before)
    if (found < 0) break
    before = bytes.lastIndexOf(newline, found)
    const line = bytes.toString('utf8', before + 1, bytes.indexOf(newline, found) + 1 || bytes.length)
    const event = parseJson(codec.unmask(line))
    // The same text may stand in the arguments or the result of a call.
    if (isObject(event) && event.type === type) return eventOf(event, Number(event.seq), codec)
  }
  return undefined
}

function eventOf(event: Json | undefined, seq: number, codec: Codec): SessionEvent {
  if (!isObject(event) || typeof event.type !== 'string' || !isObject(event.data)) {
    throw damaged(codec.file, seq + 1, 'it is not an event')
  }
  if (event.seq !== seq) throw damaged(codec.file, seq + 1, `it holds event ${event.seq} where ${seq} belongs`)
  // Older releases logged a tool's name as the model sent it.
  if (event.type === 'tool/call') event.data.tool = asText(event.data.tool)
  if (event.data.$stored) loadOnDemand(event.data, codec, !/^(file\/|tool\/result)/.test(event.type))
  return { seq, time: event.time, type: event.type, data: event.data } as unknown as SessionEvent
}

/** Files and results are not kept once read: a long session has more of them than fits in memory. */
function loadOnDemand(data: Record<string, unknown>, { values, unmask }: Codec, keep: boolean): void {
  for (const [key, hash] of Object.entries(data.$stored as Record<string, string>)) {
    let value: unknown
    function get(): unknown {
      if (!keep) return values.get(hash, unmask)
      value ??= values.get(hash, unmask)
      return value
    }
    Object.defineProperty(data, key, { enumerable: true, get })
  }
  delete data.$stored
}

function damaged(file: string, line: number, why: string): DshError {
  return new DshError('log-damaged', `${file} is damaged at line ${line}: ${why}. The file was left as it is.`)
}
