import { createRequire } from 'node:module'
import { programFile } from '../wire/protocol.ts'
import type { EngineOptions, Realm } from './realm.ts'

// The package is optional, so the little that is used of it is declared here.
interface Reference {
  applySync(receiver?: undefined, args?: unknown[], options?: object): unknown
}
interface Script {
  cachedData?: unknown
  runSync(context: unknown, options?: object): unknown
}
interface Isolate {
  isDisposed: boolean
  createContextSync(): unknown
  compileScriptSync(source: string, options: object): Script
  dispose(): void
}
interface IsolatedVm {
  Isolate: new (options: { memoryLimit: number }) => Isolate
  Callback: new (callback: unknown) => unknown
}

export function openIsolatedVm({ modulePath, guestSource, memoryMb, port }: EngineOptions): () => Realm {
  const ivm: IsolatedVm = createRequire(import.meta.url)(modulePath)
  const source = `${guestSource}.connect`
  let cachedData: unknown
  return () => {
    const isolate = new ivm.Isolate({ memoryLimit: memoryMb })
    const context = isolate.createContextSync()
    const cache = cachedData ? { cachedData } : { produceCachedData: true }
    const guest = isolate.compileScriptSync(source, { filename: 'dsh-guest.js', ...cache })
    cachedData ??= guest.cachedData
    const connect = guest.runSync(context, { reference: true }) as Reference
    const entry = connect.applySync(undefined, [new ivm.Callback(port)], { result: { reference: true } }) as Reference
    return {
      load: (program) => void isolate.compileScriptSync(program, { filename: programFile }).runSync(context),
      // Passing an argument into the isolate makes a step 50% slower, so none is passed unless there is text.
      enter: (text) =>
        (text === undefined ? entry.applySync() : entry.applySync(undefined, [text])) as string | undefined,
      dispose: () => void (isolate.isDisposed || isolate.dispose()),
    }
  }
}
