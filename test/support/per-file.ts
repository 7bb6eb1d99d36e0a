const started = new Map<string, { value: unknown; stop(): unknown }>()

/** Something that is slow to start, shared by the tests of one file. */
export function perFile<Value>(name: string, start: () => Value, stop: (value: Value) => unknown): Value {
  if (!started.has(name)) {
    const value = start()
    started.set(name, { value, stop: () => stop(value) })
  }
  return started.get(name)?.value as Value
}

export async function stopPerFile() {
  const all = [...started.values()]
  started.clear()
  await Promise.all(all.map(({ stop }) => stop()))
}
