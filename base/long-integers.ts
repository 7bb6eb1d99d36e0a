// JSON may hold integers, often ids, that a JavaScript number cannot. On Node 20 a reviver cannot see their digits.

/** Takes valid JSON, and puts what `replace` gives in the place of each such integer. */
export function replaceLongIntegers(json: string, replace: (digits: string) => string): string {
  if (!/\d{16}/.test(json)) return json
  let inString = false
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString
    return !inString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? replace(token) : token
  })
}
