// Some servers pass a model's own markup on as the text of its answer: reasoning between <think> tags, and tool calls
// in DeepSeek's DSML, which looks like this:
//
//   <｜DSML｜tool_calls>
//   <｜DSML｜invoke name="read">
//   <｜DSML｜parameter name="file_path" string="true">a.txt</｜DSML｜parameter>
//   </｜DSML｜invoke>
//   </｜DSML｜tool_calls>
//
// A tag can be split between chunks, so text that may be the start of one is held back until that is clear.
import { parseJson } from '../../base/json.ts'
import type { Json } from '../../seams/json.ts'
import type { ModelCall } from '../../seams/llm.ts'

type Say = (kind: 'text' | 'reasoning', text: string) => void

const thinkStart = '<think>'
const thinkEnd = '</think>'
/** The tag that closes each one that opens reasoning. */
const thinkTags = Object.entries({
  [thinkStart]: thinkEnd,
  '<thinking>': '</thinking>',
  '<thought>': '</thought>',
  '<seed:think>': '</seed:think>',
  '[THINK]': '[/THINK]',
  '◁think▷': '◁/think▷',
})
/** The bars come single or double, in three shapes, and with or without spaces. */
const bars = '[｜|‖ ]{1,6}'
const dsml = `${bars}DSML${bars}`
const dsmlTag = new RegExp(`</?${dsml}`)
const unfinishedDsmlTag = new RegExp(`</?(${bars}(D|DS|DSM|DSML)?)?$`)

/** Sorts the text of one reply, as it streams, into reasoning, the answer and DSML. */
export class MarkupFilter {
  /** Whether the reply began with reasoning between `<think>` tags. */
  thought = false
  readonly #say: Say
  readonly #hasTools: boolean
  #place: 'start' | 'thinking' | 'after-thinking' | 'answer' | 'dsml' = 'start'
  #closingTag = thinkEnd
  #held = ''
  #answer = ''

  constructor(say: Say, hasTools: boolean) {
    this.#say = say
    this.#hasTools = hasTools
  }

  add(text: string): void {
    this.#held += text
    if (this.#place === 'start') this.#readStart()
    if (this.#place === 'thinking') this.#readThinking()
    if (this.#place === 'after-thinking') {
      this.#held = this.#held.trimStart()
      if (this.#held) this.#place = 'answer'
    }
    if (this.#place === 'answer') this.#readAnswer()
  }

  /** Passes on what was held back. Gives the DSML, if there was any. */
  end(): string | undefined {
    if (this.#place === 'dsml') return this.#held
    this.#release(this.#place === 'thinking' ? 'reasoning' : 'text', this.#held.length)
    return undefined
  }

  /** Only a tag at the very start opens reasoning. Later in an answer, it is something that the model writes about. */
  #readStart(): void {
    const start = this.#held.trimStart()
    const [opening, closing] = thinkTags.find(([tag]) => start.startsWith(tag)) ?? []
    if (opening && closing) {
      this.#held = start.slice(opening.length)
      this.#closingTag = closing
      this.#place = 'thinking'
      this.thought = opening === thinkStart
    } else if (!thinkTags.some(([tag]) => tag.startsWith(start))) this.#place = 'answer'
  }

  #readThinking(): void {
    const end = this.#held.indexOf(this.#closingTag)
    this.#release('reasoning', end >= 0 ? end : Math.max(0, this.#held.length - this.#closingTag.length))
    if (end < 0) return
    this.#held = this.#held.slice(this.#closingTag.length)
    this.#place = 'after-thinking'
  }

  #readAnswer(): void {
    for (let tag = dsmlTag.exec(this.#held); tag; tag = dsmlTag.exec(this.#held)) {
      this.#release('text', tag.index)
      if (this.#hasTools && !endsInCode(this.#answer)) {
        this.#place = 'dsml'
        return
      }
      this.#release('text', tag[0].length)
    }
    this.#release('text', unfinishedDsmlTag.exec(this.#held)?.index ?? this.#held.length)
  }

  #release(kind: 'text' | 'reasoning', length: number): void {
    const text = this.#held.slice(0, length)
    this.#held = this.#held.slice(length)
    if (kind === 'text') this.#answer += text
    this.#say(kind, text)
  }
}

/**
 * Some templates write the opening tag themselves, so the reply has only the closing one. That can be known only
 * afterwards. A tag that follows a space or a quote is a word in a sentence.
 */
export function splitUnopenedThought(text: string): { reasoning: string; text: string } {
  const end = /(?<![ "'(*])<\/think>/.exec(text)
  const reasoning = text.slice(0, end?.index ?? 0)
  if (!end || reasoning.includes(thinkStart) || endsInCode(reasoning)) return { reasoning: '', text }
  return { reasoning, text: text.slice(end.index + thinkEnd.length).trimStart() }
}

/** Markup that the model quotes in a Markdown code block or span must never run. */
export function endsInCode(text: string): boolean {
  const fences = text.match(/^ *(```|~~~)/gm) ?? []
  const backticks = text.slice(text.lastIndexOf('\n') + 1).match(/`+/g) ?? []
  return fences.length % 2 === 1 || backticks.length % 2 === 1
}

const envelope = new RegExp(`</?${dsml}(tool_calls|function_calls|tool_use|calls)>`, 'g')
const invoke = new RegExp(`<${dsml}invoke name="([^"]+)"\\s*>([^]*?)</${dsml}invoke>`, 'g')
const parameter = new RegExp(
  `<${dsml}parameter name="([^"]+)"(?: string="(true|false)")?\\s*>([^]*?)</${dsml}parameter>`,
  'g',
)

/** The calls that DSML stands for. Nothing unless all of it is understood, so that half a call never runs. */
export function parseDsml(markup: string): ModelCall[] | undefined {
  if (markup.replace(invoke, '').replace(envelope, '').trim()) return undefined
  const calls: ModelCall[] = []
  for (const [, name = '', body = ''] of markup.matchAll(invoke)) {
    if (body.replace(parameter, '').trim()) return undefined
    const args = new Map<string, Json>()
    for (const [, key = '', isString, text = ''] of body.matchAll(parameter)) {
      const value = isString === 'false' ? parseJson(text) : text
      if (value === undefined || dsmlTag.test(text)) return undefined
      args.set(key, value as Json)
    }
    calls.push({ id: '', name, args: JSON.stringify(Object.fromEntries(args)) })
  }
  return calls.length > 0 ? calls : undefined
}
