// A server may ask the user to fill in a form while it works on a call. Each field becomes one question.
import { z } from 'zod'
import { lineage } from '../../base/calls.ts'
import { brief } from '../../base/text.ts'
import type { Call } from '../../seams/tools.ts'

const maxFields = 30
const maxAttempts = 3

const titled = z.array(z.object({ const: z.string(), title: z.string().optional() })).optional()
const choices = { enum: z.array(z.string()).optional(), oneOf: titled, anyOf: titled }
const fieldSchema = z.looseObject({
  type: z.string().optional(),
  title: z.string().optional(),
  description: z.string().optional(),
  default: z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]).optional(),
  items: z.looseObject(choices).optional(),
  ...choices,
})
const formSchema = z.object({
  message: z.string(),
  requestedSchema: z.object({
    properties: z.record(z.string(), fieldSchema),
    required: z.array(z.string()).default([]),
  }),
})

type Field = z.output<typeof fieldSchema>
type Value = string | number | boolean | string[]
type Ask = (text: string, options?: string[]) => Promise<string | undefined>
export type Elicited = { action: 'accept'; content: Record<string, Value> } | { action: 'decline' | 'cancel' }

/** Declines if no call is under way, if there is nobody to ask, or if the form is not understood. */
export async function elicit(
  server: string,
  params: unknown,
  call: Call | undefined,
  over: AbortSignal,
): Promise<Elicited> {
  const form = formSchema.safeParse(params).data
  const approval = call?.agent.ctx.get('approval')
  if (!call || !approval || !form || Object.keys(form.requestedSchema.properties).length > maxFields)
    return { action: 'decline' }
  const signal = AbortSignal.any([over, call.signal, ...lineage(call).flatMap(({ withdrawn }) => withdrawn ?? [])])
  const withdrawn = new Promise<undefined>((resolve) => signal.addEventListener('abort', () => resolve(undefined)))
  const ask: Ask = async (question, options) => {
    const text = `The MCP server ${server} asks: ${brief(form.message, 1000)}${question && `\n${question}`}`
    if (signal.aborted) return undefined
    return Promise.race([call.agent.ctx.serial('user/ask', { call, text, options, signal }), withdrawn])
  }
  const content = await approval.wait(call, () => fillIn(form.requestedSchema, ask))
  if (content) return { action: 'accept', content }
  return { action: signal.aborted ? 'cancel' : 'decline' }
}

async function fillIn(
  { properties, required }: z.output<typeof formSchema>['requestedSchema'],
  ask: Ask,
): Promise<Record<string, Value> | undefined> {
  const fields = Object.entries(properties)
  if (fields.length === 0) return parseBoolean((await ask('', ['yes', 'no'])) ?? '') ? {} : undefined
  const answers: [string, Value][] = []
  for (const [name, field] of fields) {
    const answer = await askField(name, field, required.includes(name), ask)
    if (!answer) return undefined
    if (answer.value !== undefined) answers.push([name, answer.value])
  }
  return Object.fromEntries(answers)
}

/** Undefined means that the user declines the whole form. A field that is skipped has no value. */
async function askField(
  name: string,
  field: Field,
  required: boolean,
  ask: Ask,
): Promise<{ value?: Value } | undefined> {
  const labels = field.type === 'boolean' ? ['yes', 'no'] : choicesOf(field).map(({ label }) => label)
  const maySkip = !required || field.default !== undefined
  const hints = [
    field.description,
    labels.length > 7 && `One of: ${labels.join(', ')}.`,
    field.type === 'array' && 'Separate several with commas.',
    field.default !== undefined && `Default: ${field.default}.`,
  ]
  const question = brief([`${field.title ?? name}:`, ...hints.filter(Boolean)].join(' '), 1000)
  const options = [...labels.slice(0, 7), ...(maySkip ? ['(skip)'] : []), '(decline)']
  for (let attempt = 0; attempt < maxAttempts; attempt++) {
    const answer = (await ask(attempt > 0 ? `That answer does not fit. ${question}` : question, options))?.trim()
    if (answer === undefined || answer === '(decline)') return undefined
    if (maySkip && (answer === '' || answer === '(skip)')) return { value: field.default }
    const value = parseAnswer(answer, field)
    if (value !== undefined && fits(value, field)) return { value }
  }
  return undefined
}

function choicesOf(field: Field): { value: string; label: string }[] {
  const { enum: plain, oneOf, anyOf } = field.items ?? field
  const all = plain?.map((value) => ({ const: value, title: value })) ?? oneOf ?? anyOf ?? []
  return all.map((choice) => ({ value: choice.const, label: brief(choice.title ?? choice.const) }))
}

function parseAnswer(answer: string, field: Field): Value | undefined {
  const chosen = (text: string): string => choicesOf(field).find(({ label }) => label === text)?.value ?? text
  if (field.type === 'boolean') return parseBoolean(answer)
  if (field.type === 'number' || field.type === 'integer') return answer === '' ? undefined : Number(answer)
  return field.type === 'array' ? answer.split(',').map((part) => chosen(part.trim())) : chosen(answer)
}

function parseBoolean(answer: string): boolean | undefined {
  if (/^(y|yes|true)$/i.test(answer.trim())) return true
  return /^(n|no|false)$/i.test(answer.trim()) ? false : undefined
}

function fits(value: Value, field: Field): boolean {
  try {
    return z.fromJSONSchema(field as z.core.JSONSchema.JSONSchema).safeParse(value).success
  } catch {
    // The server checks the answer too, and knows its own schema.
    return true
  }
}
