// The runner executes untrusted code, so what it sends is checked. By hand: this is on the path of every call.
import { isObject } from '../../base/json.ts'
import type { Message } from './protocol.ts'

type Check = (value: unknown) => boolean

const isText: Check = (value) => typeof value === 'string'
const isCount: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0
const isPresent: Check = (value) => value !== undefined

const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check)

/** An array whose first element says which checks apply to the others. */
function tagged(kinds: Record<string, Check[]>): Check {
  const table = new Map(Object.entries(kinds))
  return (value) => Array.isArray(value) && !!table.get(value[0])?.every((check, index) => check(value[index + 1]))
}

const isRequest = tagged({
  call: [isCount, isCount, isText, isPresent],
  timer: [isCount, (value) => typeof value === 'number' && value >= 0 && value < 2 ** 31],
  clear: [isCount],
})

const failure = [isText, isText]
const isEnding = tagged({ value: [], stuck: [], exception: failure, syntax: failure, memory: failure })

const isNamed =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && isText(value[0]) && check(value[1])
const isVerdict = isNamed((value) => isObject(value) && (isText(value.problem) || listOf(isText)(value.uses)))
const isFunctionSource: Check = (value) =>
  isObject(value) && isText(value.name) && isText(value.source) && listOf(isText)(value.uses)
const isSnapshotObject: Check = (value) => isNamed(Array.isArray)(value) && Array.isArray((value as unknown[])[2])
const isSnapshot: Check = (value) =>
  isObject(value) &&
  listOf(isNamed(isPresent))(value.values) &&
  listOf(isSnapshotObject)(value.objects) &&
  listOf(isFunctionSource)(value.functions) &&
  listOf(isText)(value.origins)

const isMessage = tagged({
  clock: [listOf((value) => Array.isArray(value) && value.length === 2 && value.every(isCount))],
  output: [isText, (value) => value === undefined || Array.isArray(value)],
  finish: [isText, listOf(isCount)],
  unsent: [isCount, isText],
  set: [isText],
  get: [isText],
  namespace: [isText],
  idle: [listOf(isRequest), (value) => value === undefined || isEnding(value)],
  replayed: [listOf(listOf(isRequest))],
  prefetch: [],
  reached: [listOf(isText)],
  collected: [(value) => isObject(value) && isSnapshot(value.snapshot) && listOf(isVerdict)(value.verdicts)],
  cpu: [isCount],
  limit: [(value) => value === 'maxCalls' || value === 'maxValueMb' || value === 'maxOutputMb', isText],
  variables: [isCount, (value) => isObject(value) && Object.values(value).every(isText)],
})

export function parseMessage(text: string): Message {
  const message: unknown = JSON.parse(text)
  if (!isMessage(message)) throw new Error('The runner sent a malformed message.')
  return message as Message
}
