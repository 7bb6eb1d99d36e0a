// What the model is told about writing programs. It speaks only of the tools that the agent has.
import { runCodeName } from '../base/calls.ts'

type Has = (tool: string) => boolean

/** The first rules matter most: some MCP clients keep only about 2,000 characters of a tool's description. */
function rules(has: Has, outputChars: number, endsTurn: boolean): (string | false)[] {
  return [
    'Every request is costly, so put all that needs no judgement into one program: look, change, verify, finish. Return to yourself only for what you must read or decide, and then fetch all that you may need at once.',
    endsTurn
      ? 'finish(answer) gives the user your final answer and ends the turn with no further request. Call it in the program that does or verifies the work, building the text from real results. If a check fails, return the evidence instead.'
      : 'finish(answer) puts an answer in the report, once the program has verified its work.',
    has('bash')
      ? 'The answer is held back if a call or command failed, even inside a pipeline. If that is no fault, as for a grep with no match: finish(answer, { expected: [result] }).'
      : 'The answer is held back if a call failed.',
    `Filter, count and join in code. Results are typed and whole; you see up to ${outputChars} characters of what you print or return. Strings are shown raw, in a fence or «», so copy them as they are.`,
    'Top-level variables and functions stay in scope in later programs, even after a failure. Reuse them; do not repeat calls. store.set(key, json) and store.get(key) last too.',
    `Pass ${has('write') ? 'file content and other ' : ''}raw text in ${runCodeName}'s texts, and use texts[0], texts[1], …: they need no escaping.`,
    has('llm') && 'To judge many items, call tools.llm for each inside Promise.all.',
    'A program that misuses the SDK is refused, and nothing runs. A failed call throws ToolCallError { code, message }.',
    `There is no import, process, fetch or Buffer. Besides ES2023 there are console, setTimeout, URL, TextEncoder, atob, and YAML, TOML and CSV with parse and stringify (CSV rows are objects of strings).${
      // biome-ignore lint/suspicious/noTemplateCurlyInString: this is an example of a template
      has('bash') ? ' sh`wc -l ${paths}` quotes shell words.' : ''
    }`,
  ]
}

const example = `const { matches } = await tools.grep({ pattern: 'fetchUser' })
const paths = [...new Set(matches.map((m) => m.path))]
for (const file_path of paths) await tools.edit({ file_path, old_string: 'fetchUser', new_string: 'loadUser', replace_all: true })
const test = await tools.bash({ command: 'npm test' })
if (test.exitCode !== 0) return test
finish(\`Renamed it in \${paths.join(', ')}. The tests pass.\`)`

/** `endsTurn` is false for a model in another agent's loop, whose turn no program can end. */
export function guideFor(has: Has, outputChars: number, endsTurn: boolean): string {
  const list = rules(has, outputChars, endsTurn).flatMap((rule) => (rule ? `- ${rule}` : []))
  const parts = [
    '# How you act',
    `Call ${runCodeName} with a TypeScript program: the body of an async function that uses the SDK below.`,
    list.join('\n'),
    ['grep', 'edit', 'bash'].every(has) && `\`\`\`ts\n${example}\n\`\`\``,
  ]
  return parts.filter(Boolean).join('\n\n')
}
