import { cached } from './cache.ts'
import { outlineSdk, type ToolShape } from './outline.ts'
import { LAYOUT_VERSION, render } from './render.ts'

export type { ToolShape }

const MANY_TOOLS = 200

export interface SdkOptions {
  /** Each is read; only the first is written. */
  cacheDirs?: string[]
  /** A JSON Schema. With it the text also has `declare const args`, for saved programs. */
  args?: unknown
}

/** `declare const tools: {...}` plus any named types. Same bytes for the same set of tools, whatever their order. */
export async function generateSdk(tools: readonly ToolShape[], options: SdkOptions = {}): Promise<string> {
  const dirs = options.cacheDirs ?? []
  const source = tools.length > MANY_TOOLS ? sourceOf(tools, options.args) : undefined
  if (source) return cached(source, dirs, () => render(outlineSdk(tools, options.args)))
  const outline = outlineSdk(tools, options.args)
  return cached(JSON.stringify([LAYOUT_VERSION, outline]), dirs, () => render(outline))
}

/**
 * A cache key that needs no outline, which for a large API is most of the work. It must change with the generator,
 * and does: the build names this module's file after its content. Schemas that are not JSON have no such key.
 */
function sourceOf(tools: readonly ToolShape[], args: unknown): string | undefined {
  try {
    return JSON.stringify([LAYOUT_VERSION, import.meta.url, tools, args])
  } catch {
    return undefined
  }
}

/** Loads ts-morph now, so that the next change to the tools does not wait for it. */
export async function warmGenerator(): Promise<void> {
  await render(outlineSdk([{ name: 'warm' }], undefined))
}
