// The runner process: one program at a time, each in a fresh isolate, in lock-step with the host.
import { readFileSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { type Ending, libraries, type Message, type Port, programFile } from '../wire/protocol.ts'
import { receive, send } from './channel.ts'
import { openIsolatedVm } from './isolated-vm.ts'
import { openQuickJs } from './quickjs.ts'
import type { Realm } from './realm.ts'

/** A runner that has grown by more than this exits, since neither engine gives all of its memory back. */
const maxGrowthBytes = 80 << 20

const readBundle = (name: string): string => readFileSync(new URL(`${name}.js`, import.meta.url), 'utf8').trimEnd()

const cpuStepMs = 20
const pause = /^\["(idle|replayed)"/
let reportedMs = 0
let readMs = 0

function cpuMs(): number {
  const { user, system } = process.cpuUsage()
  return Math.floor((user + system) / 1000)
}

function reportCpu(): void {
  // Reading the processor time is a system call, which is too slow to make at every pause.
  if (performance.now() - readMs < 2) return
  readMs = performance.now()
  const usedMs = cpuMs() - reportedMs
  if (usedMs < cpuStepMs) return
  reportedMs += usedMs
  send(JSON.stringify(['cpu', usedMs] satisfies Message))
}

const port: Port = (operation, text) => {
  if (operation === 'library') return readBundle(`guest-${libraries.find((name) => name === text)}`)
  if (operation === 'take') return receive()
  if (pause.test(text)) reportCpu()
  send(text)
  return operation === 'ask' ? receive() : ''
}

/** Gives false if the engine itself threw, after which its state is not to be trusted. */
function runProgram(realm: Realm, start: string): boolean {
  const split = start.indexOf('\n')
  let failure: 'syntax' | 'exception' = 'syntax'
  reportedMs = cpuMs()
  try {
    realm.load(JSON.parse(start.slice(0, split)))
    failure = 'exception'
    let idle = realm.enter(start.slice(split + 1))
    for (;;) {
      while (idle === undefined) idle = realm.enter()
      const wake = port('ask', idle)
      if (wake === '') return true
      idle = realm.enter(wake)
    }
  } catch (error) {
    port('ask', JSON.stringify(['idle', [], endingOf(error, failure)] satisfies Message))
    return false
  }
}

function endingOf(error: unknown, kind: 'syntax' | 'exception'): Ending {
  const { message = String(error), stack = '', cause } = Object(error) as Partial<Error>
  if (/memory limit|out of memory|out of bounds/i.test(message)) return ['memory', message, '']
  const site = `${message}${stack}${Object(cause).stack}`.split(`${programFile}:`)[1]?.match(/^\d+:\d+/)
  return [kind, message.replace(/ \[dsh-program.*/, ''), site?.[0] ?? '']
}

const [engine, modulePath = '', memoryMb] = process.argv.slice(2)
const options = { modulePath, guestSource: readBundle('guest'), memoryMb: Number(memoryMb), port }
const createRealm = engine === 'quickjs' ? await openQuickJs(options) : openIsolatedVm(options)
let firstResident: number | undefined
for (;;) {
  const realm = createRealm()
  const resident = process.memoryUsage.rss()
  firstResident ??= resident
  if (resident > firstResident + maxGrowthBytes) break
  if (!runProgram(realm, port('ask', String(resident)))) break
  realm.dispose()
  // The engine frees some of an isolate from the event loop.
  await setImmediate()
}
// An orderly exit can hang on an isolate that is in a bad state.
process.kill(process.pid, 'SIGKILL')
