import type { ClientCapabilities, ElicitRequestFormParams } from '@modelcontextprotocol/server'
import type { Answer } from '../../seams/events.ts'
import type { Question } from '../../seams/tools.ts'
import { questionLines } from '../render/ask.ts'
import { plain } from '../render/plain.ts'

/** How long a program waits for an answer. */
export const answerWithinMs = 600_000

/** A bare `elicitation` capability means forms. */
export function showsForms({ elicitation }: ClientCapabilities = {}): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined)
}

export function formOf(question: Question): ElicitRequestFormParams {
  const meanings = {
    once: 'this call',
    program: `${question.call.name} for the rest of this program`,
    always: 'this and later calls like it in this workspace',
  }
  const choices = ['once' as const, ...question.lasting]
  const scopes = question.scopes ?? []
  const description = [
    ...choices.map((choice) => `${choice}: ${meanings[choice]}`),
    ...scopes.map(({ scope, covers }) => `${scope}: always, for ${plain(covers)}`),
  ].join('; ')
  return {
    message: questionLines(question, (text) => plain(text)).join('\n'),
    requestedSchema: {
      type: 'object',
      properties: {
        allow: {
          type: 'string',
          title: 'Allow',
          description,
          enum: [...choices, ...scopes.map(({ scope }) => scope)],
          default: 'once',
        },
      },
    },
  }
}

/** Anything but accepting the form, with one of its choices or none, is a no. */
export function answerOf(
  { lasting, scopes }: Question,
  reply: { action?: string; content?: Record<string, unknown> },
): Answer {
  const chosen = reply.content?.allow ?? 'once'
  const scope = scopes?.find((offered) => offered.scope === chosen)?.scope
  if (reply.action === 'accept' && scope) return { kind: 'always', scope }
  const kind = reply.action === 'accept' && ['once' as const, ...lasting].find((choice) => choice === chosen)
  return { kind: kind || 'no' }
}
