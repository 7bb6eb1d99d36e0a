// Failures of a model request that the agent treats in a way of their own. Their codes are those of any ModelError.
import { ModelError } from '../seams/llm.ts'

/** The provider objects to something in the conversation, and would refuse every request that holds it. */
export class ContentRefused extends ModelError {
  readonly objection: 'text' | 'image' | 'image-count'

  constructor(objection: ContentRefused['objection'], message: string) {
    super('refused', message)
    this.objection = objection
  }
}

/** Another try may succeed, but a long wait is unlikely to help, as when nothing listens at the address. */
export class UnlikelyToPass extends ModelError {
  constructor(message: string) {
    super('transient', message)
  }
}

/** The provider asks its caller to slow down, so other requests with the same key would be refused too. */
export class RateLimited extends ModelError {
  constructor(message: string, retryAfterMs?: number) {
    super('transient', message, retryAfterMs)
  }
}
