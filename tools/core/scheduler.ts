interface Waiter {
  shared: boolean
  start(): void
  next?: Waiter
}

/** Starts work in the order submitted. Shared work overlaps up to a limit; any other runs alone. */
export class Scheduler {
  readonly #limit: number
  #running = 0
  #alone = false
  #first: Waiter | undefined
  #last: Waiter | undefined

  constructor(limit: number) {
    this.#limit = limit
  }

  /** Whether the work that is running is not shared. */
  get alone(): boolean {
    return this.#alone
  }

  async run<Result>(shared: boolean, work: () => Promise<Result>): Promise<Result> {
    if (!this.#first && this.#fits(shared)) this.#enter(shared)
    else await new Promise<void>((start) => this.#enqueue({ shared, start }))
    try {
      return await work()
    } finally {
      this.#running--
      for (let next = this.#first; next && this.#fits(next.shared); next = this.#first) {
        this.#first = next.next
        this.#enter(next.shared)
        next.start()
      }
    }
  }

  #enqueue(waiter: Waiter): void {
    if (this.#first && this.#last) this.#last.next = waiter
    else this.#first = waiter
    this.#last = waiter
  }

  #fits(shared: boolean): boolean {
    return this.#running === 0 || (shared && !this.#alone && this.#running < this.#limit)
  }

  #enter(shared: boolean): void {
    this.#running++
    this.#alone = !shared
  }
}
