// The code that runs inside the isolate before the program does.

import type { Entry, Port, Setup } from '../wire/protocol.ts'
import { installClock, setPastClock } from './clock.ts'
import { createConsole } from './console.ts'
import { setMaxValueChars } from './encode.ts'
import { finish } from './finish.ts'
import {
  explainParseOfObject,
  installLibraries,
  installTimers,
  installWebGlobals,
  removeUnsafeGlobals,
  seedRandom,
  store,
} from './globals.ts'
import { setPort } from './host.ts'
import { beginLasting, installLasting } from './lasting/index.ts'
import { define, global, lock, parse } from './primordials.ts'
import { fail, start, step, wakeWith } from './program.ts'
import { installPromise, runAsync } from './promises.ts'
import { setMaxCalls } from './requests.ts'
import { lockStackTraces, noteCall, noteThrown } from './site.ts'
import { createTools, ToolCallError } from './tools.ts'
import { noteScope, setInspection } from './variables.ts'

/** Does all that is the same for every program, while the runner is still waiting for one. */
export function connect(port: Port): Entry {
  setPort(port)
  removeUnsafeGlobals()
  lockStackTraces()
  installPromise()
  installClock()
  installTimers(fail)
  installWebGlobals()
  installLibraries()
  explainParseOfObject()
  define(global, 'store', store)
  define(global, 'finish', finish)
  define(global, 'ToolCallError', ToolCallError)
  lock(global, '__dshCall', noteCall)
  lock(global, '__dshThrown', noteThrown)
  lock(global, '__dshScope', noteScope)
  installLasting()
  let begun = false
  return (text) => {
    if (text === undefined) return step()
    if (begun) return wakeWith(parse(text))
    begun = true
    begin(parse(text))
    return undefined
  }
}

function begin(setup: Setup): void {
  setPastClock(setup.clock)
  setMaxCalls(setup.maxCalls)
  setMaxValueChars(setup.maxValueChars)
  setInspection(setup.inspect)
  seedRandom(setup.seed)
  define(global, 'tools', createTools(setup))
  define(global, 'console', createConsole(setup.maxOutputChars))
  define(global, 'texts', setup.texts)
  if (setup.args !== undefined) define(global, 'args', setup.args)
  beginLasting(setup)
  // The compiled script has declared the program, and esbuild's helpers, as global variables.
  global.__async = runAsync
  start(global.__dshProgram as () => unknown)
}
