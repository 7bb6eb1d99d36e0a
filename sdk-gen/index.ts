import { cached } from './cache.ts'
import { outlineSdk, type ToolShape } from './outline.ts'
import { LAYOUT_VERSION, render } from './render.ts'

export type { ToolShape }

export interface SdkOptions {
  /** Each is read; only the first is written. */
  cacheDirs?: string[]
  /** A JSON Schema. With it the text also has `declare const args`, for saved programs. */
  args?: unknown
}

/** `declare const tools: {...}` plus any named types. Same bytes for the same set of tools, whatever their order. */
export async function generateSdk(tools: readonly ToolShape[], options: SdkOptions = {}): Promise<string> {
  const outline = outlineSdk(tools, options.args)
  return cached(JSON.stringify([LAYOUT_VERSION, outline]), options.cacheDirs ?? [], () => render(outline))
}

/** Loads ts-morph now, so that the next change to the tools does not wait for it. */
export async function warmGenerator(): Promise<void> {
  await render(outlineSdk([{ name: 'warm' }], undefined))
}
