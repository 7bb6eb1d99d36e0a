// Hides what secret files held, wherever it turns up.

import { isObject } from '../../../base/json.ts'
import type { Json } from '../../../seams/json.ts'

export const masked = '[masked]'

/** Any stretch of a secret that is this long is hidden, so that one that was cut or split is hidden too. */
const stretch = 10
/** A shorter value, such as `1` or `dev`, is hidden only beside its name. */
const shortest = 4

/** In a printed variable, a line starts after the two characters `\n`. */
const keyShapes = [
  /(?<=-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)(?:[\w\s+/=:,\\'"]|-(?!----))+/g,
  /(?:\b|(?<=\\[nrt]))(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|gsk_|xai-|whsec_|pypi-|ya29\.)(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}/g,
  /(?:\b|(?<=\\[nrt]))(?:A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,})/g,
  /(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(?<=\b(?:Bearer|Basic) )(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,}/g,
  /(?<=:\/\/[^\s:/@]{0,100}:)[^\s/@]{3,200}(?=@)/g,
  /(?<=(?:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)\\?["']? ?[:=] ?\\?["']?)(?=[\w+/-]{0,200}\d)[\w+/=-]{8,}(?![\w(.])/gi,
]
const keyName = /(?:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key|authorization)$/i

/** Hides the given secrets, and strings that look like keys. Line breaks stay, and so line numbers hold. */
export class Mask {
  readonly #texts: Set<string>
  readonly #stretches = new Set<string>()
  readonly #patterns = [...keyShapes]

  constructor(texts: Set<string>) {
    this.#texts = texts
    const exact = new Set<string>()
    for (const text of texts) {
      this.#addStretches(Buffer.from(text).toString('base64'))
      for (const line of text.split(/[\r\n]+/)) this.#addLine(line.trim(), exact)
    }
    const sources = [...exact].sort((a, b) => b.length - a.length).map(wholeWord)
    for (let at = 0; at < sources.length; at += 500)
      this.#patterns.push(new RegExp(sources.slice(at, at + 500).join('|'), 'g'))
  }

  text(text: string): string {
    if (text.trim().length >= shortest && this.#texts.has(text)) return text.replace(/[^\r\n]+/g, masked)
    const hidden = new Uint8Array(text.length + 1)
    for (const pattern of this.#patterns)
      for (const { index, 0: match } of text.matchAll(pattern)) hidden.fill(1, index, index + match.length)
    for (let at = 0; this.#stretches.size > 0 && at + stretch <= text.length; at++)
      if (this.#stretches.has(text.slice(at, at + stretch))) hidden.fill(1, at, at + stretch)
    let shown = ''
    let end = 0
    for (let start = hidden.indexOf(1); start >= 0; start = hidden.indexOf(1, end)) {
      shown += text.slice(end, start)
      end = hidden.indexOf(0, start)
      shown += text.slice(start, end).replace(/[^\r\n]+/g, masked)
    }
    return shown + text.slice(end)
  }

  json(value: Json, name = ''): Json {
    if (typeof value === 'string') return keyName.test(name) && /^\S{8,}$/.test(value) ? masked : this.text(value)
    if (typeof value === 'number') return this.text(String(value)) === String(value) ? value : masked
    if (Array.isArray(value)) return value.map((item) => this.json(item))
    if (!isObject(value)) return value
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.text(key), this.json(item ?? null, key)]),
    )
  }

  /** A program usually takes a line apart, so its value and the value's parts count as secrets of their own. */
  #addLine(line: string, exact: Set<string>): void {
    const setting = /^(?:export )?["']?[\w.-]+["']?\s*(?:=(?!=*$)|:(?!\/\/))\s*(.*)$/.exec(line)?.[1]
    if (setting && line.length <= 200) exact.add(line)
    const value = setting ?? line
    const bare = /^(["'])(.*)\1/.exec(value)?.[2] ?? value.replace(/\s+#.*|,$/, '')
    const parts = value.split(/[\s"'`:@,;=&?/]+/).filter((part) => part.length >= 6 && /\d/.test(part))
    const password = /(?:password |:\/\/[^:/]*:)([^\s@]+)/.exec(value)?.[1] ?? ''
    for (const secret of new Set([value, bare, password, ...parts])) {
      if (secret.length < shortest || /^(true|false|null)$/.test(secret)) continue
      const forms = [JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())]
      const encoded = [Buffer.from(secret).toString('base64'), Buffer.from(secret).toString('hex')]
      for (const form of [secret, secret.toUpperCase(), secret.toLowerCase(), ...forms, ...encoded]) {
        if (form.length < stretch) exact.add(form)
        else this.#addStretches(form)
      }
    }
  }

  #addStretches(secret: string): void {
    for (let at = 0; at + stretch <= secret.length; at++) this.#stretches.add(secret.slice(at, at + stretch))
  }
}

/** A short secret is also part of many ordinary words. */
function wholeWord(text: string): string {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  return text.length >= 7 ? literal : `(?:(?<![A-Za-z\\d])|(?<=\\\\[nrt]))${literal}(?![A-Za-z\\d])`
}
