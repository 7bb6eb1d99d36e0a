import { encodeJson } from './encode.ts'
import { formatLine, formatTable, show } from './format.ts'
import { exceed, tell } from './host.ts'
import { quote } from './primordials.ts'

export function createConsole(maxChars: number): object {
  const print = (text: string, values?: string): void =>
    text.length > maxChars ? exceed('maxOutputMb') : tell(`["output",${quote(text)}${values ? `,${values}` : ''}]`)
  const log = (...args: unknown[]): void => {
    const text = formatLine(args)
    print(text, unescapedForm(args, text))
  }
  const heading = (...args: unknown[]): void => void (args.length > 0 && print(formatLine(args)))
  return {
    log,
    info: log,
    warn: log,
    error: log,
    debug: log,
    trace: log,
    group: heading,
    groupEnd: () => {},
    dir: (value: unknown) => print(show(value)),
    table: (data: unknown, columns?: string[]) => print(formatTable(data, columns)),
    assert: (holds: unknown, ...args: unknown[]) => void (holds || print(`Assertion failed: ${formatLine(args)}`)),
  }
}

/** Printing an object escapes the strings in it. Its JSON goes along, so that the report can show them as they are. */
function unescapedForm(args: unknown[], text: string): string | undefined {
  try {
    const hasFormat = typeof args[0] === 'string' && args[0].includes('%')
    const hasObject = args.some((arg) => typeof arg === 'object' && arg !== null)
    return hasObject && !hasFormat && text.includes('\\') ? encodeJson(args, 'value') : undefined
  } catch {
    // What is not JSON is shown as it was printed.
    return undefined
  }
}
