import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export const checkout = join(import.meta.dirname, '../..')

const output = (program, args, cwd) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim()
const npm = (args, cwd) => output('npm', [...args, '--loglevel=error'], cwd)

function pack(destination) {
  const printed = npm(['pack', '--ignore-scripts', '--pack-destination', destination], checkout)
  return join(destination, printed.split('\n').at(-1))
}

/** Installs dsh as the only package of a new project, which is deleted on exit. Gives the project's folder. */
export function install(spec) {
  const project = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dsh-package-')))
  process.on('exit', () => fs.rmSync(project, { recursive: true, force: true }))
  fs.writeFileSync(join(project, 'package.json'), '{ "type": "module" }')
  npm(['install', '--no-audit', '--no-fund', '--prefer-offline', spec ?? pack(project)], project)
  return project
}

export function describeSize(project) {
  const megabytes = (path) => Math.round(Number.parseInt(output('du', ['-sk', path], project), 10) / 1024)
  const { packages } = JSON.parse(fs.readFileSync(join(project, 'node_modules/.package-lock.json'), 'utf8'))
  const count = Object.keys(packages).length
  return `${count} packages, ${megabytes('node_modules')} MB, of which dsh is ${megabytes('node_modules/dsh-code')} MB`
}
