// File changes as an editor shows them: a path with its old and its new text.
import { resolve } from 'node:path'
import type { ToolCallContent } from '@agentclientprotocol/sdk'
import { parsePatch } from 'diff'
import { type Change, diffOf } from '../../base/diff.ts'
import { plural } from '../../base/text.ts'
import { codeBlock, textContent } from './content.ts'

/** One message holds all the diffs of a call, and an editor refuses a message that is too large. */
const maxDiffs = 100
const maxDiffChars = 4 * 2 ** 20

export function madeDiffs(changes: Change[], root: string): ToolCallContent[] {
  const shown: ToolCallContent[] = []
  let chars = 0
  for (const change of changes.slice(0, maxDiffs)) {
    const { path, before, after } = change
    chars += (before?.text?.length ?? 0) + (after?.text?.length ?? 0)
    if (chars > maxDiffChars) break
    const isText = [before, after].every((state) => state === null || state.text !== undefined)
    const texts = { oldText: before?.text ?? null, newText: after?.text ?? '' }
    shown.push(
      isText ? { type: 'diff', path: resolve(root, path), ...texts } : textContent(codeBlock(diffOf(change), 'diff')),
    )
  }
  const missing = changes.length - shown.length
  return missing > 0 ? [...shown, textContent(`${plural(missing, 'changed file')} not shown. See /diff.`)] : shown
}

/** The change that waits for approval is known as a unified diff, so each of its hunks is shown with its context. */
export function proposedDiffs(unified: string, root: string): ToolCallContent[] {
  const [oldName, newName = ''] = unified.split('\n', 2)
  const hunks = hunksOf(unified)
  if (hunks.length === 0 || !newName.startsWith('+++ b/')) return [textContent(codeBlock(unified, 'diff'))]
  return hunks.map((lines) => ({
    type: 'diff',
    path: resolve(root, newName.slice('+++ b/'.length)),
    oldText: oldName === '--- /dev/null' ? null : sideOf(lines, '-'),
    newText: sideOf(lines, '+'),
  }))
}

/** The lines of each hunk. There are none if the text is not the diff of one file, as a plugin's preview may not be. */
function hunksOf(unified: string): string[][] {
  try {
    const [patch, ...others] = parsePatch(unified)
    return patch && others.length === 0 ? patch.hunks.map(({ lines }) => lines) : []
  } catch {
    return []
  }
}

/** A line that starts with a backslash says that the line before it has no line ending. */
function sideOf(lines: string[], sign: '-' | '+'): string {
  const texts = lines.map((line, index) => {
    if (!line.startsWith(sign) && !line.startsWith(' ')) return ''
    return line.slice(1) + (lines[index + 1]?.startsWith('\\') ? '' : '\n')
  })
  return texts.join('')
}
