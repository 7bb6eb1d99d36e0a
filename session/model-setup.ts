// Choosing a provider, entering its key and picking a model, for an interface that a user opens with no key set.
import { compareText } from '../base/text.ts'
import { DshError, messageOf } from '../kernel/index.ts'
import type { Harness } from '../seams/harness.ts'

export interface ProviderState {
  name: string
  keyVariable?: string
  /** Why it cannot be asked, such as a missing key. */
  problem?: string
}

export function providerStates(harness: Harness): ProviderState[] {
  const llm = harness.service('llm')
  return llm.providers.map((name) => {
    const state = { name, keyVariable: llm.keyVariable?.(name) }
    try {
      llm.adapter(name)
      return state
    } catch (error) {
      return { ...state, problem: messageOf(error) }
    }
  })
}

/** Stores a provider's key, for open sessions too. Gives a sentence for the user, which never holds the key. */
export function saveKey(harness: Harness, provider: string, typed: string): string {
  const { home, variables } = harness.environment
  const secrets = harness.service('secrets')
  const variable = harness.service('llm').keyVariable?.(provider)
  if (!variable || !secrets.save) throw new DshError('usage', 'That provider takes no key that dsh can store.')
  const key = typed.trim()
  if (!/^[!-&(-~]+$/.test(key))
    throw new DshError('usage', 'That is not a key: it is empty, or has a space or a character that no key has.')
  secrets.save(variable, key)
  const saved = `The key is saved in ${home}/credentials.env.`
  if (!variables[variable]?.trim()) return saved
  return `${saved} ${variable} is also set in your environment, and will win when dsh next starts. Unset it there.`
}

/** The models that a provider offers, as `provider/name`. Throws if it refuses the key, and is empty if it has no list. */
export async function offeredModels(harness: Harness, provider: string): Promise<string[]> {
  const offered = await harness.service('llm').adapter(provider).list?.(AbortSignal.timeout(15_000))
  return (offered ?? []).map(({ name }) => `${provider}/${name}`).sort(compareText)
}

/** Gives nothing if it cannot be told, as when the provider has no key yet. */
export async function canSeeImages(harness: Harness, model: string): Promise<boolean | undefined> {
  try {
    return (await harness.service('llm').facts(model, AbortSignal.timeout(5000))).vision
  } catch {
    return undefined
  }
}
