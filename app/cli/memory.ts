import type { Context } from '../../kernel/index.ts'

const manyPrograms = 50
let programs = 0

/**
 * In a long session V8 lets garbage take up 100 MB. Asking it to favour size ends that, but slows a program of very
 * many calls by a third, so it waits until the session has proved long. The library leaves its host's V8 alone.
 */
export function limitHeapGrowth(ctx: Context): void {
  ctx.on('session/event', ({ type }) => {
    if (type === 'program/end' && ++programs === manyPrograms)
      void import('node:v8').then((v8) => v8.setFlagsFromString('--optimize-for-size'))
  })
}
