import type { Resource, SharedResources } from '../seams/harness.ts'

export function createSharedResources(): SharedResources {
  const entries = new Map<string, { resource: Resource; users: number }>()
  return {
    acquire<Value extends Resource>(key: string, create: () => Value) {
      const entry = entries.get(key) ?? { resource: create(), users: 0 }
      entries.set(key, entry)
      entry.users++
      async function release(): Promise<void> {
        if (--entry.users > 0) return
        entries.delete(key)
        await entry.resource.dispose()
      }
      return { resource: entry.resource as Value, release }
    },
  }
}
