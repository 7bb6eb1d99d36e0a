// Installs dsh outside the checkout, as a user would, and takes it through every path that loads code late.
// Usage: node scripts/check-package.mjs [SPEC]. Without an npm spec, such as a git URL, it packs the present build.
// A feature that loads a package or a file of dist/ on first use gets a step in one of the lists below.
import { steps as batch, stepsWithTemporal } from './package-check/batch.mjs'
import { steps as damage } from './package-check/damage.mjs'
import { steps as frontEnds } from './package-check/front-ends.mjs'
import { describeSize, install } from './package-check/install.mjs'
import { steps as library } from './package-check/library.mjs'
import { steps as models } from './package-check/models.mjs'
import { steps as tools } from './package-check/tools.mjs'
import { Workspace } from './package-check/workspace.mjs'

const stepsAtOnce = 2
const project = install(process.argv[2])

async function runStep([name, step]) {
  const workspace = new Workspace(project)
  try {
    await step(workspace)
    console.log(`ok      ${name}`)
  } catch (error) {
    process.exitCode = 1
    console.log(`FAILED  ${name}\n${error.stack}\n${error.stdout ?? ''}`)
  } finally {
    await workspace.close()
  }
}

const waiting = Object.entries({ ...models, ...tools, ...frontEnds, ...library, ...batch })
async function work() {
  while (waiting.length > 0) await runStep(waiting.shift())
}
await Promise.all(Array.from({ length: stepsAtOnce }, work))
// These change the install, so nothing may run beside them.
for (const entry of Object.entries({ ...stepsWithTemporal, ...damage })) await runStep(entry)

console.log(`The package ${process.exitCode ? 'fails' : 'works'} on Node ${process.version}: ${describeSize(project)}.`)
