import { definePlugin } from '../../kernel/index.ts'
import type { Answer } from '../../seams/events.ts'
import type { Question } from '../../seams/tools.ts'
import { type Options, open } from './harness.ts'
import type { Place } from './place.ts'

/** `open` with a policy, a user who gives these answers in turn and is then away, and calls without a program. */
export async function guarded(
  here: Place,
  { policy, answers = [], plugins = [], ...options }: Options & { policy?: object; answers?: Answer[] } = {},
) {
  if (policy) here.write('../home/config.yaml', JSON.stringify({ policy: { config: policy } }))
  const questions: Question[] = []
  const user = definePlugin({
    name: 'user',
    apply: (ctx) => void ctx.on('approval/ask', async (question) => answers[questions.push(question) - 1]),
  })
  const opened = await open(here, { ...options, plugins: [user, ...plugins] })
  // biome-ignore lint/suspicious/noExplicitAny: each tool has its own arguments and result
  const call = (name: string, args: any, signal = new AbortController().signal): Promise<any> =>
    opened.harness.service('tools').dispatcher(opened.agent).call({ name, args, signal })
  async function value(name: string, args: object) {
    const { value, error } = await call(name, args)
    if (error) throw new Error(error.message)
    return value
  }
  return {
    ...opened,
    questions,
    call,
    value,
    bash: (command: string, rest = {}) => value('bash', { command, ...rest }),
    /** What policy said before any user did. */
    async verdict(name: string, args: object) {
      const asked = questions.length
      const { status } = await call(name, args)
      return questions.length > asked ? 'ask' : status === 'denied' ? 'deny' : 'allow'
    },
  }
}
