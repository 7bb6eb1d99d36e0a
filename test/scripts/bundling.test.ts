import { join } from 'node:path'
import { build } from 'esbuild'
import { expect, test } from 'vitest'
import { patchLibrary, replaceNodes } from '../../scripts/bundling.mjs'
import { place } from '../support/place.ts'

test('the build fails if a patch of a library finds nothing to change', async () => {
  const here = place({ 'main.js': "import 'library'", 'node_modules/library/index.js': 'console.log(1)' })
  const bundle = (name, type) => {
    const patch = (file) => replaceNodes(file, { matches: (node) => node.type === type, count: 1, replacement: '2' })
    const plugins = [patchLibrary('library', { [name]: patch })]
    return build({ entryPoints: [join(here.cwd, 'main.js')], bundle: true, write: false, logLevel: 'silent', plugins })
  }
  expect((await bundle('index.js', 'NumericLiteral')).outputFiles[0].text).toContain('console.log(2)')
  await expect(bundle('index.js', 'StringLiteral')).rejects.toThrow('found 0')
  await expect(bundle('moved.js', 'NumericLiteral')).rejects.toThrow('library has no moved.js')
})
