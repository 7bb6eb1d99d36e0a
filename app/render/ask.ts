import { createInterface } from 'node:readline/promises'
import { cutMiddle } from '../../base/text.ts'
import type { Answer } from '../../seams/events.ts'
import type { Question, UserQuestion } from '../../seams/tools.ts'
import type { SessionController } from '../../session/controller.ts'
import { diffLines, indent } from './pieces.ts'
import { type Paint, painter } from './style.ts'

/** All that a person needs in order to decide. */
export function questionLines({ call, reason, source, diff }: Question, paint: Paint): string[] {
  const cut = (_: string, value: unknown): unknown =>
    diff && typeof value === 'string' ? cutMiddle(value, 200, (missing) => `(${missing} more characters)`) : value
  const plan = call.name === 'exit_plan_mode' ? (call.args as { plan?: string }).plan : undefined
  return [
    `${paint(`Approve ${call.name}?`, 'yellow')} ${paint(reason)}`,
    ...indent(
      [
        ...(diff ? diffLines(diff, paint) : []),
        ...(source ? [`${paint(`line ${call.line}:`, 'dim')} ${paint(String(cut('', source)))}`] : []),
        ...(plan === undefined ? [JSON.stringify(call.args, cut)] : plan.split(/\r?\n/)).map((line) => paint(line)),
      ],
      '  ',
    ),
  ]
}

function choicesOf({
  lasting,
  call,
  scopes = [],
}: Question): Record<string, [Answer['kind'], string, ('prefix' | 'host')?]> {
  const covered = (wanted: string): string | undefined => scopes.find(({ scope }) => scope === wanted)?.covers
  return {
    y: ['once', 'yes, once'],
    ...(lasting.includes('program') && { p: ['program', `${call.name} for the rest of this program`] }),
    ...(lasting.includes('always') && { a: ['always', 'always'] }),
    ...(covered('prefix') && { c: ['always', `always for ${covered('prefix')} …`, 'prefix'] }),
    ...(covered('host') && { h: ['always', `always for ${covered('host')}`, 'host'] }),
    n: ['no', 'no'],
  }
}

export function menuOf(question: Question, paint: Paint): string[] {
  return Object.entries(choicesOf(question)).map(([key, [, label]]) => `[${key}] ${paint(label)}`)
}

/** Only a whole answer counts: "abort" is not "always". A reason may follow a no. */
export function parseAnswer(text: string, question: Question): Answer | undefined {
  const [, word = '', rest] = /^(\w*)[\s\p{P}]*(.*)$/su.exec(text) ?? []
  const [, letter = ''] = /^(?=(?:[ypachn]|yes|program|always|no)$)(.)/.exec(word.toLowerCase()) ?? []
  const [kind, , scope] = choicesOf(question)[letter] ?? []
  if (kind === 'no') return { kind, reason: rest || undefined }
  return kind && !rest ? { kind, ...(scope && { scope }) } : undefined
}

/** Lets a person at the terminal answer approvals and questions. Without one, nobody listens, and what needs approval is denied. */
export function askAtTerminal(session: SessionController): void {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return
  const paint = painter(process.stderr)
  function approve(question: Question): Promise<Answer | undefined> {
    process.stderr.write(`${questionLines(question, paint).join('\n')}\n`)
    return withLines<Answer>(question.signal, async (ask) => {
      for (;;) {
        const answer = parseAnswer(await ask(`${menuOf(question, paint).join('  ')} > `), question)
        if (answer?.kind === 'no' && !answer.reason)
          return { kind: 'no', reason: (await ask('A reason for the model (optional) > ')) || undefined }
        if (answer) return answer
      }
    })
  }
  session.respondWith({ approve, ask: (question) => askInWords(question, paint) })
}

/** False unless a person at the terminal says yes. */
export async function confirmAtTerminal(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false
  const answer = await withLines(new AbortController().signal, (ask) => ask(`\n${question} [y/N] `))
  return /^y(es)?$/i.test(answer ?? '')
}

/** A number picks that option. Any other text is the answer itself. */
function askInWords({ text, options = [], signal }: UserQuestion, paint: Paint): Promise<string | undefined> {
  const menu = options.map((option, index) => `  [${index + 1}] ${paint(option)}`)
  process.stderr.write(`${[...text.split('\n').map((line) => paint(line, 'yellow')), ...menu].join('\n')}\n`)
  return withLines(signal, async (ask) => {
    const answer = await ask('> ')
    return options.find((_, index) => answer === String(index + 1)) ?? (answer || undefined)
  })
}

/** Gives nothing if the input ends or the signal aborts. */
async function withLines<Result>(
  signal: AbortSignal,
  talk: (ask: (prompt: string) => Promise<string>) => Promise<Result>,
): Promise<Result | undefined> {
  const lines = createInterface({ input: process.stdin, output: process.stderr })
  const closed = new AbortController()
  lines.on('SIGINT', () => process.emit('SIGINT')).on('close', () => closed.abort())
  try {
    return await talk(async (prompt) =>
      (await lines.question(prompt, { signal: AbortSignal.any([signal, closed.signal]) })).trim(),
    )
  } catch {
    return undefined
  } finally {
    lines.close()
  }
}
