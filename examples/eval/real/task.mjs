// Runs the set-up or the check of a task in the current folder: node task.mjs setup|check data/revenue
const [step, name] = process.argv.slice(2)
try {
  const task = await import(`./${name}.mjs`)
  await task[step]()
} catch (error) {
  console.error(error.message.slice(0, 900))
  process.exitCode = 1
}
