// A plugin in plain JavaScript gets no help from the type checker. With `injects` for `inject`, or a listener for
// `tools/gaurd`, it would load and do nothing, and a guard that does nothing lets every call through.

import { checkKeys } from '../base/known-keys.ts'
import { misspelling, nearest } from '../base/nearest.ts'
import { type Context, DshError, definePlugin as defineUnchecked, type Events, type Plugin } from '../kernel/index.ts'

const pluginKeys = ['name', 'inject', 'config', 'apply'] satisfies (keyof Plugin)[]

/** The type checker keeps this list equal to the events that are declared. */
const eventNames = Object.keys({
  'agent/closing': true,
  'agent/created': true,
  'agent/over-budget': true,
  'agent/pre-step': true,
  'agent/request': true,
  'agent/request-failed': true,
  'agent/summarising': true,
  'agent/turn-stopping': true,
  'approval/ask': true,
  'commands/refresh': true,
  'files/changed': true,
  'files/protected': true,
  'files/watched': true,
  'problems/present': true,
  'fs/hidden': true,
  'fs/opened': true,
  'kernel/error': true,
  'kernel/listening': true,
  'kernel/mounting': true,
  'llm/stream': true,
  'mcp/given': true,
  'rows/changed': true,
  'session/event': true,
  'setup/list': true,
  'shell/confine': true,
  'shell/spawn': true,
  'shell/started': true,
  'snapshots/check': true,
  'snapshots/recover': true,
  'tools/changed': true,
  'tools/execute': true,
  'tools/guard': true,
  'tools/hooked': true,
  'tools/offer': true,
  'tools/post-execute': true,
  'tools/pre-execute': true,
  'tools/progress': true,
  'tools/refresh': true,
  'tools/refreshed': true,
  'tools/result': true,
  'tools/unlisted': true,
  'tools/unoffered': true,
  'user/ask': true,
  warning: true,
} satisfies Record<keyof Events, true>)

/** The kernel's `definePlugin`, which also refuses a misspelt key at once. */
export const definePlugin: typeof defineUnchecked = (plugin) => {
  checkPluginKeys(plugin ?? {})
  return defineUnchecked(plugin)
}

/** From now on, refuses misspelt keys of plugins and names of events, and warns of other unknown ones. */
export function checkPluginNames(ctx: Context): void {
  ctx.on('kernel/mounting', (plugin) => {
    for (const warning of checkPluginKeys(plugin)) ctx.emit('warning', warning)
  })
  ctx.on('kernel/listening', (event, owner) => {
    const warning = checkEventName(event, owner)
    if (warning) ctx.emit('warning', warning)
  })
}

function checkPluginKeys(plugin: { name?: string }): string[] {
  return checkKeys(plugin, pluginKeys, plugin.name ? `Plugin ${plugin.name}` : 'A plugin', 'plugin-invalid')
}

function checkEventName(event: string, owner: Context): string | undefined {
  if (eventNames.includes(event)) return undefined
  const listening = `Plugin ${owner.fiber.plugin.name} listens to ${event}, which is not an event of dsh.`
  const cutShort = eventNames.find((name) => /\/.{4}/.test(event) && name.startsWith(event))
  const meant = misspelling(event, eventNames) ?? cutShort
  if (meant) throw new DshError('plugin-invalid', `${listening} Did you mean ${meant}?`)
  // Plugins may have events of their own, which by convention begin with the plugin's name.
  if (owner.inspect().fibers.some(({ plugin }) => event.startsWith(`${plugin.name}/`) && !isBuiltinGroup(plugin.name)))
    return undefined
  return `${listening} It is called only if a plugin emits it. The nearest event of dsh is ${nearest(event, eventNames)}.`
}

function isBuiltinGroup(group: string): boolean {
  return eventNames.some((name) => name.startsWith(`${group}/`))
}
