import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import fs from 'node:fs'
import { join } from 'node:path'
import { startTemporal, temporal } from '../temporal-server.mjs'
import { checkout } from './install.mjs'

const twoTasks = ['batch', 'example/migrate.yaml', '--tasks', 'fraud,taxes']
const scripted = ['--patch', 'example/scripted.yaml']
const bothPass = /fraud +passed, by the model.*taxes +passed/s

const setUpExample = (workspace) =>
  workspace.exec(process.execPath, [join(workspace.modules, 'dsh-code/examples/batch/set-up.mjs'), 'example'])

export const steps = {
  async 'the example batch runs, and --temporal names the optional packages that it needs'(workspace) {
    await setUpExample(workspace)
    assert.match(await workspace.dsh([...twoTasks, ...scripted]), bothPass)
    for (const command of [twoTasks, ['worker']])
      assert.match(await workspace.failure([...command, '--temporal', '127.0.0.1:1']), /npm install @temporalio/)
  },
}

/** This adds packages to the install for a while, so nothing may run beside it. */
export const stepsWithTemporal = temporal && {
  async "with Temporal's SDK beside it, a worker does the example batch"(workspace) {
    const sdk = join(workspace.modules, '@temporalio')
    fs.symlinkSync(join(checkout, 'node_modules/@temporalio'), sdk)
    workspace.onClose(() => fs.rmSync(sdk))
    const server = await startTemporal()
    workspace.onClose(server.stop)
    await setUpExample(workspace)
    const address = ['--temporal', server.address]
    const env = { ...workspace.env, DSH_HOME: `${workspace.env.DSH_HOME}-worker` }
    const worker = spawn(workspace.command, ['worker', ...address, ...scripted], {
      cwd: workspace.cwd,
      env,
      stdio: 'ignore',
    })
    workspace.onClose(() => worker.kill('SIGKILL'))
    assert.match(await workspace.dsh([...twoTasks, ...address]), bothPass)
  },
}
