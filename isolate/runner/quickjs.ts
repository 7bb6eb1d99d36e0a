import { createRequire } from 'node:module'
import type * as QuickJs from 'quickjs-emscripten'
import { type Port, programFile } from '../wire/protocol.ts'
import type { EngineOptions, Realm } from './realm.ts'

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => never }

const pagesPerMb = 16
const moduleMb = 16
const addressableMb = 2048
// Small enough that QuickJS notices an overflow before Node's own stack runs out.
const stackBytes = 1 << 20

export async function openQuickJs(options: EngineOptions): Promise<() => Realm> {
  const quickJs: typeof QuickJs = createRequire(import.meta.url)(options.modulePath)
  // setMemoryLimit misses buffers and long strings, so the cap is on the module's whole memory.
  const maximum = Math.min(options.memoryMb + moduleMb, addressableMb) * pagesPerMb
  const wasmMemory = new WebAssembly.Memory({ initial: moduleMb * pagesPerMb, maximum })
  const module = await quickJs.newQuickJSWASMModuleFromVariant(quickJs.newVariant(quickJs.RELEASE_SYNC, { wasmMemory }))
  return () => createRealm(module.newContext(), options)
}

function createRealm(vm: QuickJs.QuickJSContext, { guestSource, port }: EngineOptions): Realm {
  vm.runtime.setMaxStackSize(stackBytes)
  const evaluate = (source: string, file: string): QuickJs.QuickJSHandle =>
    vm.unwrapResult(vm.evalCode(source, file, { type: 'global' }))
  const call = (callee: QuickJs.QuickJSHandle, ...args: QuickJs.QuickJSHandle[]): QuickJs.QuickJSHandle => {
    const result = vm.callFunction(callee, vm.undefined, args)
    for (const arg of args) arg.dispose()
    return vm.unwrapResult(result)
  }
  const portHandle = vm.newFunction('port', (operation, text) =>
    vm.newString(port(vm.getString(operation) as Parameters<Port>[0], vm.getString(text))),
  )
  const entry = evaluate(`${guestSource}.connect`, 'dsh-guest.js').consume((connect) => call(connect, portHandle))
  return {
    load: (program) => evaluate(program, programFile).dispose(),
    enter(text) {
      const args = text === undefined ? [] : [vm.newString(text)]
      const reply = call(entry, ...args).consume((handle) =>
        vm.typeof(handle) === 'string' ? vm.getString(handle) : undefined,
      )
      vm.unwrapResult(vm.runtime.executePendingJobs())
      return reply
    },
    dispose() {
      entry.dispose()
      vm.dispose()
    },
  }
}
