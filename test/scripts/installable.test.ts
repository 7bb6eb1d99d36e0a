import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { unsafeImports } from '../../scripts/installable.mjs'
import { place } from '../support/place.ts'

const manifest = { dependencies: { needed: '1' }, peerDependencies: { '@some/peer': '1' } }

async function problemsOf(source: string) {
  const { cwd } = place({ 'main.js': source, 'node_modules/library/index.js': 'import("@some/peer")' })
  const external = ['needed', '@some/peer', 'unlisted']
  const options = { bundle: true, write: false, metafile: true, format: 'esm', platform: 'node', external } as const
  const { metafile } = await build({ ...options, absWorkingDir: cwd, entryPoints: ['main.js'] })
  return unsafeImports(manifest, metafile)
}

test.each(['import "node:fs"', 'import "needed/part"', 'import("@some/peer")'])(
  'the build accepts %s',
  async (source) => {
    expect(await problemsOf(source)).toEqual([])
  },
)

test.each([
  ['import "@some/peer"', '@some/peer'],
  ['import("unlisted")', 'unlisted'],
  ['import "library"', 'node_modules/library/index.js'],
])('the build refuses %s', async (source, named) => {
  expect(await problemsOf(source)).toEqual([expect.stringContaining(named)])
})
