// Follows bash's quoting through the start of a command, to learn whether a single-quoted word may come next.
//
// A stack holds the constructs that are open. After `echo "$(cat ` it is: double, subshell. A word is safe there,
// because a subshell starts its quoting afresh. After `echo "$(cat a) ` only double is left, and it is not safe.

type Construct = 'subshell' | 'double' | 'parameter' | 'arithmetic' | 'bracket'

interface HereDocument {
  end: string
  stripsTabs: boolean
}

const inQuotes = 'inside quotes. Remove them: sh quotes each value itself.'
const inHereDocument = 'in a here-document. Write the text with tools.write, or pipe it from printf.'
const viaVariable = 'Put the value in a shell variable first.'
const inArithmetic = `inside arithmetic, where quotes do not protect it. ${viaVariable}`

const problems: Record<Construct, string | undefined> = {
  subshell: undefined,
  double: inQuotes,
  parameter: `inside a \${…} expansion. ${viaVariable}`,
  arithmetic: inArithmetic,
  bracket: inArithmetic,
}
const closers: Record<Construct, string> = { subshell: ')', double: '"', parameter: '}', arithmetic: ')', bracket: ']' }

/** Where the end of `text` is, with what to do about it, or nothing if a quoted word is safe there. */
export function unsafePlace(text: string): string | undefined {
  return new Scanner(text).scan()
}

class Scanner {
  readonly #text: string
  readonly #open: Construct[] = []
  /** Their bodies start after the current line. */
  readonly #hereDocuments: HereDocument[] = []
  #at = 0
  #atWordStart = true

  constructor(text: string) {
    this.#text = text
  }

  scan(): string | undefined {
    while (this.#at < this.#text.length) {
      const problem = this.#step()
      if (problem) return problem
    }
    if (this.#open.includes('arithmetic')) return inArithmetic
    return problems[this.#open.at(-1) ?? 'subshell']
  }

  /** Moves past the pattern, which must be sticky, if it is next. */
  #take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at
    const found = pattern.exec(this.#text)
    if (found) this.#at = pattern.lastIndex
    return found
  }

  #step(): string | undefined {
    if (this.#take(/\\\n/y)) return undefined
    const inside = this.#open.at(-1) ?? 'subshell'
    const atWordStart = this.#atWordStart
    this.#atWordStart = false
    if (this.#take(/\\[\s\S]|\$\$/y)) return undefined
    if (this.#take(/`/y)) return this.#take(/(?:\\[\s\S]|[^\\`])*`/y) ? undefined : 'inside backticks. Use $(…).'
    if (this.#take(/\$\(\(/y)) return this.#enter('arithmetic', 'arithmetic')
    if (this.#take(/\$\(/y)) return this.#enter('subshell')
    if (this.#take(/\$\{/y)) return this.#enter('parameter')
    if (this.#take(/\$\[/y)) return this.#enter('bracket')
    if (this.#text[this.#at] === closers[inside]) return this.#leave()
    if (inside === 'double') return void this.#at++
    if (this.#take(/\$(?:\\\n)*$/y)) return 'straight after a $, which would change how it is quoted.'
    if (this.#take(/\$'/y)) return this.#take(/(?:\\[\s\S]|[^\\'])*'/y) ? undefined : inQuotes
    if (this.#take(/'/y)) return this.#take(/[^']*'/y) ? undefined : inQuotes
    if (this.#take(/"/y)) return this.#enter('double')
    if (inside === 'subshell') return this.#stepInCommand(atWordStart)
    if (inside === 'arithmetic' && this.#take(/\(/y)) return this.#enter('arithmetic')
    if (inside === 'bracket' && this.#take(/\[/y)) return this.#enter('bracket')
    return void this.#at++
  }

  #stepInCommand(atWordStart: boolean): string | undefined {
    if (atWordStart && this.#take(/#[^\n]*/y)) return this.#at < this.#text.length ? undefined : 'in a comment.'
    // The patterns of a case end in a lone parenthesis, so the end of the subshell, and of the quotes, is unknown.
    if (atWordStart && this.#open.includes('double') && this.#take(/case\s/y))
      return `after a case inside "$(…)", where sh cannot follow the quotes. ${viaVariable}`
    if (this.#take(/\(\(/y)) return this.#enter('arithmetic', 'arithmetic')
    if (this.#take(/\(/y)) return this.#enter('subshell')
    if (this.#take(/<<(?!<)/y)) return this.#noteHereDocument()
    this.#atWordStart = true
    if (this.#take(/\n/y)) return this.#skipHereDocuments()
    if (this.#take(/<<<|[ \t;&|<>]/y)) return undefined
    this.#atWordStart = false
    return void this.#at++
  }

  #enter(...constructs: Construct[]): undefined {
    this.#open.push(...constructs)
    this.#atWordStart = constructs[0] === 'subshell'
  }

  #leave(): string | undefined {
    this.#open.pop()
    this.#at++
    // This starts a comment after `(…)`, and goes on with the word after `$(…)`.
    const isAmbiguous = this.#open.at(-1) !== 'double' && this.#text.startsWith(')#', this.#at - 1)
    return isAmbiguous ? 'after ")#", which may start a comment. Put a space or a backslash before the #.' : undefined
  }

  #noteHereDocument(): string | undefined {
    const found = this.#take(/(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)(?=[\s;&|<>()])/y)
    if (!found) return inHereDocument
    const end = (found[2] as string).replace(/'([^']*)'|"([^"]*)"|\\(.)/g, '$1$2$3')
    return void this.#hereDocuments.push({ end, stripsTabs: found[1] === '-' })
  }

  #skipHereDocuments(): string | undefined {
    for (const { end, stripsTabs } of this.#hereDocuments.splice(0)) {
      let line: string | undefined
      while (line !== end) {
        // A line that ends in a backslash may be joined to the next, which then does not end the document.
        const found = this.#take(/((?:\\[\s\S]|[^\\\n])*)\n/y)
        if (!found) return inHereDocument
        line = stripsTabs ? found[1]?.replace(/^\t+/, '') : found[1]
      }
    }
    return undefined
  }
}
