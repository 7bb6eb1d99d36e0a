// ---
// description: Rename a whole word in every file that has it.
// input:
//   type: object
//   properties: { from: { type: string, pattern: '^\w+$' }, to: { type: string, pattern: '^\w+$' } }
//   required: [from, to]
//   additionalProperties: false
// output: { type: array, items: { type: string } }
// ---
const word = `\\b${args.from}\\b`
const { matches } = await tools.grep({ pattern: word })
const paths = [...new Set(matches.map((match) => match.path))]
for (const file_path of paths) {
  const { content } = await tools.read({ file_path })
  await tools.write({ file_path, content: content.replace(new RegExp(word, 'g'), args.to) })
}
// The last expression is the program's value.
paths
