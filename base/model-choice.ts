// The `model` key of a Markdown command, skill or subagent. Such a file needs no trust, so it only picks among the
// models that the user has configured.
import { messageOf } from '../kernel/index.ts'
import type { Agent } from '../seams/agent.ts'
import type { Input } from '../seams/events.ts'
import { allOf, openTurn, thisTurn } from './events.ts'

/** A configured model with that name, or with that word in its name, as `sonnet` is. Nothing means the agent's own. */
export function chooseModel(
  { model, file }: { model?: string; file: string },
  agent: Agent,
  warn: (message: string) => void,
): string | undefined {
  if (model === undefined || model === 'inherit') return undefined
  const llm = agent.ctx.get('llm')
  const configured = [agent.model, ...(llm?.configured ?? [])]
  const chosen =
    configured.find((name) => name === model || name.endsWith(`/${model}`)) ??
    configured.find((name) => name.toLowerCase().split(/[/-]/).includes(model.toLowerCase()))
  const ignored = `${file}: its model ${model} is ignored, and ${agent.model} is used.`
  if (!chosen) return void warn(`${ignored} A file can pick only a model that is listed under llm.config.models.`)
  try {
    llm?.adapter(chosen)
    return chosen
  } catch (error) {
    return void warn(`${ignored} ${messageOf(error)}`)
  }
}

/** The model that a message of the present turn asks for, or else the agent's own. `waiting` is not logged yet. */
export function modelOfTurn({ model, session: { history } }: Agent, waiting: Input[] = []): string {
  const logged = openTurn(history) ? allOf(thisTurn(history), 'user/message').map(({ data }) => data) : []
  return [...logged, ...waiting].findLast((input) => input.model !== undefined)?.model ?? model
}
