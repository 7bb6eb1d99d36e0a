// What a release exports or accepts, it does for good. This snapshot may gain lines, and must not lose any.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createProgram } from '../app/cli/program.ts'
import * as library from '../index.ts'
import { place, root } from './support/place.ts'

const everyCommand = (command) => [command, ...command.commands.flatMap(everyCommand)]
const nameOf = (command) => (command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name())

test('the exports, commands and flags are pinned', async () => {
  const types = [...readFileSync(join(root, 'index.ts'), 'utf8').matchAll(/\btype (?:\{([^}]*)\}|(\w+))/g)]
    .flatMap(([, list, single]) => (list ?? single).match(/\w+/g) ?? [])
    .map((name) => `type ${name}`)
  const usage = everyCommand(createProgram(() => {})).flatMap((command) => [
    `${nameOf(command)} ${command.usage()}`,
    ...command.options.map(({ flags, argChoices }) =>
      `${nameOf(command)} ${flags} ${argChoices?.join('|') ?? ''}`.trim(),
    ),
  ])
  await expect(`${[...Object.keys(library).sort(), ...types.sort(), ...usage].join('\n')}\n`).toMatchFileSnapshot(
    'fixtures/public-api.txt',
  )
})

test('every command has help with an example', () => {
  for (const command of everyCommand(createProgram(() => {}))) {
    let help = ''
    command
      .configureOutput({
        writeOut: (text) => {
          help += text
        },
      })
      .outputHelp()
    expect(help.split('Example:\n')[1]).toContain(nameOf(command))
  }
})

test('doctor names each fault with its fix, and fails only for what is broken', async () => {
  const here = place({
    '.dsh/config.yaml': '',
    '../home/mcp.json': '{ "mcpServers": { "gone": { "command": "no-such-program" } } }',
  })
  const { code, stdout } = await here.dsh(['doctor'])
  expect(stdout).toMatch(/✓ checker.*✓ ripgrep.*! key.*DEEPSEEK_API_KEY.*! trust.*dsh trust.*✗ mcp gone.*mcp\.json/s)
  expect(code).toBe(1)
})
