import { posix } from 'node:path'
import { readProjectFile } from '../../base/guidance.ts'
import { isObject } from '../../base/json.ts'
import { estimateTokens, listNames } from './names.ts'
import { type Survey, tokenShares } from './survey.ts'

type Reader = (text: string) => string[]

function jsonKeys(field: string): Reader {
  return (text) => {
    const scripts: unknown = JSON.parse(text)[field]
    return isObject(scripts) ? Object.keys(scripts) : []
  }
}

/** Each match of the pattern has one or more names in its first group. */
function namesMatching(pattern: RegExp): Reader {
  return (text) => [...text.matchAll(pattern)].flatMap(([, names = '']) => names.trim().split(/\s+/))
}

const makeTargets = namesMatching(/^(\w[\w ./-]*):(?!:?=)/gm)
const justRecipes = namesMatching(/^@?([a-z][\w-]*)(?: [^:\n]*)?:(?!=)/gim)

/** These files are only read. Asking make for its targets would run the project's code. */
const readers: Record<string, Reader> = {
  'package.json': jsonKeys('scripts'),
  Makefile: makeTargets,
  GNUmakefile: makeTargets,
  justfile: justRecipes,
  Justfile: justRecipes,
  'deno.json': jsonKeys('tasks'),
  'composer.json': jsonKeys('scripts'),
  Rakefile: namesMatching(/^[ \t]*task[ (]+[:'"]?(\w+)/gm),
}

const isCommon = (name: string): boolean => /^(test|build|lint|check|typecheck|format)$/.test(name)

export async function* describeScripts({ ctx: { fs }, agent }: Survey): AsyncIterable<string> {
  const results = await Promise.allSettled(
    Object.entries(readers).map(async ([file, read]) => {
      const text = await readProjectFile(fs, agent, fs.root, posix.join(fs.root, file))
      return { file, names: text === undefined ? [] : read(text) }
    }),
  )
  const found = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
  // A file system that ignores case gives the same file under two names.
  const sources = found
    .filter(({ file, names }, index) => names.length > 0 && !(file === 'Justfile' && found[index - 1]?.names.length))
    .slice(0, 3)
  for (const { file, names } of sources) {
    const label = `Scripts in ${file}:`
    const commonFirst = new Set([...names.filter(isCommon), ...names])
    yield `${label} ${listNames(commonFirst, tokenShares.scripts / sources.length - estimateTokens(file))}\n`
  }
}
