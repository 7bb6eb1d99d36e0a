// Puts a session's approvals and questions to the editor's user.
import type { PermissionOption, ToolCallContent } from '@agentclientprotocol/sdk'
import { isObject } from '../../base/json.ts'
import { messageOf } from '../../kernel/index.ts'
import type { Answer } from '../../seams/events.ts'
import type { Question, UserQuestion } from '../../seams/tools.ts'
import type { Responder } from '../../session/questions.ts'
import { codeBlock, textContent } from './content.ts'
import { proposedDiffs } from './diffs.ts'
import type { Editor } from './editor.ts'
import { describeCall, toolCallId } from './tool-calls.ts'

type Choice = PermissionOption & { answer: Answer }

export function responderFor(editor: Editor, root: string): Responder {
  return {
    approve: (question) => approve(editor, root, question),
    // Without this the model is not offered ask_user, and asks in its reply.
    ...(editor.showsForms && { ask: (question: UserQuestion) => ask(editor, question) }),
  }
}

/** Only one of the choices that were offered can grant. A cancelled, unknown or failed answer denies. */
async function approve(editor: Editor, root: string, question: Question): Promise<Answer | undefined> {
  const { call, signal } = question
  const choices = choicesOf(question)
  const args = editor.mask(call.args)
  const described = describeCall({ tool: call.name, args, line: call.line }, root)
  const toolCall = {
    ...described,
    toolCallId: toolCallId(call.agent.session.header.id, call.id),
    status: 'pending' as const,
    // The user decides on the whole of the arguments, unless a diff shows what they do.
    ...(!question.diff && { rawInput: args }),
    content: contentOf(question, root),
  }
  try {
    const options = choices.map(({ answer: _, ...option }) => option)
    const { outcome } = await editor.requestPermission({ toolCall, options }, signal)
    if (signal.aborted) return undefined
    const chosen = choices.find(({ optionId }) => outcome.outcome === 'selected' && outcome.optionId === optionId)
    return chosen?.answer ?? { kind: 'no' }
  } catch (error) {
    return signal.aborted ? undefined : { kind: 'no', reason: `The editor gave no answer. ${messageOf(error)}` }
  }
}

function choicesOf({ call, lasting, scopes = [] }: Question): Choice[] {
  const choices: Choice[] = [{ optionId: 'once', name: 'Allow once', kind: 'allow_once', answer: { kind: 'once' } }]
  const addLasting = (optionId: string, name: string, answer: Answer): void =>
    void choices.push({ optionId, name, kind: 'allow_always', answer })
  if (lasting.includes('always')) addLasting('always', 'Always allow', { kind: 'always' })
  for (const { scope, covers } of scopes) addLasting(scope, `Always allow ${covers}`, { kind: 'always', scope })
  if (lasting.includes('program'))
    addLasting('program', `Allow ${call.name} for the rest of this program`, { kind: 'program' })
  return [...choices, { optionId: 'reject', name: 'Reject', kind: 'reject_once', answer: { kind: 'no' } }]
}

/** All that a person needs in order to decide. */
function contentOf({ call, reason, source, diff }: Question, root: string): ToolCallContent[] {
  const plan = call.name === 'exit_plan_mode' && isObject(call.args) ? call.args.plan : undefined
  if (typeof plan === 'string') return [textContent(plan), textContent(reason)]
  const subject = diff
    ? proposedDiffs(diff, root)
    : [textContent(codeBlock(JSON.stringify(call.args, null, 2), 'json'))]
  const line = source ? [textContent(codeBlock(source.trim(), 'ts'))] : []
  return [textContent(codeBlock(reason)), ...subject, ...line]
}

async function ask(editor: Editor, { text, options, signal }: UserQuestion): Promise<string | undefined> {
  const answer = { type: 'string' as const, title: options ? 'Another answer' : 'Answer' }
  const choice = { type: 'string' as const, title: 'Answer', enum: options }
  const properties = { ...(options?.length && { choice }), answer }
  const reply = await editor.showForm(text, { type: 'object', properties }, signal).catch(() => undefined)
  const content = reply?.action === 'accept' && isObject(reply.content) ? reply.content : {}
  return [content.answer, content.choice].find((given): given is string => typeof given === 'string' && given !== '')
}
