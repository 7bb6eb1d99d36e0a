// Control characters, and the marks that reorder text on the screen.
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what this looks for
const controls = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g

const hex = (char: string, digits: number): string => char.charCodeAt(0).toString(16).padStart(digits, '0')

/** Text from a model, a tool or a file, with whatever a terminal would act on spelt out. */
export function plain(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(controls, (char) => (char > '\xff' ? `\\u${hex(char, 4)}` : `\\x${hex(char, 2)}`))
}

/** JSON that is as safe to print. */
export function plainJson(value: unknown, indent?: number): string {
  return (JSON.stringify(value, null, indent) ?? 'null').replace(controls, (char) => `\\u${hex(char, 4)}`)
}
