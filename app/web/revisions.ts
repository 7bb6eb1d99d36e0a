import type { Backend } from './backend.ts'

/** Numbers the server's changes, so that a tab that polls is sent only what is new to it. */
export class Revisions {
  current = 1
  readonly #changedAt = new Map<string, number>()

  constructor(backend: Backend) {
    const mark = (topic: string): void => void this.#changedAt.set(topic, ++this.current)
    backend.on('workspace', () => mark('workspace'))
    backend.pool.on('sessions', () => mark('sessions')).on('session', mark)
  }

  /** `topic` is `workspace`, `sessions` or the id of a session. */
  hasChanged(topic: string, since: number): boolean {
    return (this.#changedAt.get(topic) ?? 1) > since
  }
}
