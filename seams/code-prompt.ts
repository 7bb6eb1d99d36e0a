import type { Agent, PromptPart } from './agent.ts'

/** What a model must know in order to write programs, for one that does not get dsh's own prompt. */
export interface CodePrompt {
  /** The guide, then the SDK or its index. `state` leaves out changes that are not worth announcing. */
  read(agent: Agent): Promise<Pick<PromptPart, 'text' | 'state'>>
}

declare module '../kernel/types.ts' {
  interface Services {
    codePrompt: CodePrompt
  }
}
