/** What a program has beyond ES2023 and `tools`. Shown to the model, so it is kept short. */
export const globals: string = `declare class ToolCallError extends Error { toolName: string; code: string; status?: number }
declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug', (...values: unknown[]) => void>
/** Gives the turn's final answer. The option lists results of commands whose failure is no fault. */
declare function finish(answer: unknown, options?: { expected?: unknown[] }): void
/** The strings that were given beside the code. */
declare const texts: string[]
/** JSON values that last for the session. */
declare const store: { get(key: string): any; set(key: string, value: unknown): void }
declare function setTimeout(callback: (...args: any[]) => void, ms?: number, ...args: unknown[]): number
declare function clearTimeout(id?: number): void
declare function queueMicrotask(callback: () => void): void
declare function structuredClone<T>(value: T): T
declare function atob(base64: string): string
declare function btoa(bytes: string): string
/** As on the web. */
declare const URL: any, URLSearchParams: any, TextEncoder: any, TextDecoder: any
/** Several documents parse to an array. */
declare const YAML: { parse(text: string): any; stringify(value: unknown, options?: { indent?: number }): string }
declare const TOML: { parse(text: string): any; stringify(table: object): string }
declare const CSV: {
  parse(text: string, options?: { delimiter?: string; header?: true }): Record<string, string>[]
  parse(text: string, options: { delimiter?: string; header: false }): string[][]
  stringify(rows: readonly object[], options?: { delimiter?: string; header?: boolean }): string
}
/** Quotes each substitution, or each item of an array, as one shell word. */
declare function sh(template: TemplateStringsArray, ...values: unknown[]): string
interface ObjectConstructor { groupBy<T>(items: Iterable<T>, key: (item: T, index: number) => PropertyKey): Record<string, T[]> }
interface MapConstructor { groupBy<K, T>(items: Iterable<T>, key: (item: T, index: number) => K): Map<K, T[]> }
`

/** Every name that a program may use without declaring it, except `args`. */
export const globalNames: ReadonlySet<string> = new Set(
  `tools ToolCallError console store finish texts setTimeout clearTimeout queueMicrotask structuredClone atob btoa
  URL URLSearchParams TextEncoder TextDecoder YAML TOML CSV sh
  globalThis undefined NaN Infinity arguments eval isFinite isNaN parseFloat parseInt
  decodeURI decodeURIComponent encodeURI encodeURIComponent escape unescape
  Object Function Array String Number Boolean BigInt Symbol Date RegExp Promise Proxy Reflect JSON Math Intl Iterator
  Map Set WeakMap WeakSet WeakRef FinalizationRegistry ArrayBuffer DataView
  Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array
  Float32Array Float64Array BigInt64Array BigUint64Array
  Error AggregateError EvalError RangeError ReferenceError SyntaxError TypeError URIError`.split(/\s+/),
)
