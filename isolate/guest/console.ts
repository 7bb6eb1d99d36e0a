import { formatLine, formatTable, show } from './format.ts'
import { exceed, tell } from './host.ts'
import { quote } from './primordials.ts'

export function createConsole(maxChars: number): object {
  const print = (text: string): void =>
    text.length > maxChars ? exceed('maxOutputMb') : tell(`["output",${quote(text)}]`)
  const log = (...args: unknown[]): void => print(formatLine(args))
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
