import type { VNode } from 'preact'
import { useContext, useRef, useState } from 'preact/hooks'
import { plain } from '../../../render/plain.ts'
import { Text } from '../inspector/pieces.tsx'
import { Attempt, onFirstClick } from './actions.ts'
import { Dialog } from './dialog.tsx'
import { useLoaded } from './hooks.ts'
import { api } from './server.ts'

/** Choosing a provider, entering or correcting its key, and picking one of its models. */
export function Setup({ model, onPick }: { model: string; onPick(model: string): Promise<unknown> }): VNode {
  const attempt = useContext(Attempt)
  const [provider, setProvider] = useState(model.split('/')[0] ?? '')
  const [saved, setSaved] = useState<{ text: string; tone?: string }>()
  const [picked, setPicked] = useState(model)
  const keyField = useRef<HTMLInputElement>(null)
  const providers = useLoaded(() => api('GET /api/providers'), [saved]).value ?? []
  const state = providers.find(({ name }) => name === provider)
  const isReady = state !== undefined && !state.problem
  const listed = useLoaded(
    async () => (isReady ? api('GET /api/providers/:id/models', { id: provider }) : []),
    [provider, isReady, saved],
  )
  const models = listed.value?.filter((name) => name.startsWith(`${provider}/`)) ?? []

  async function save(event: Event): Promise<void> {
    event.preventDefault()
    await saveTypedKey()
  }

  /** Gives false if a key was typed and could not be saved. */
  async function saveTypedKey(): Promise<boolean> {
    const field = keyField.current
    if (!field?.value) return true
    try {
      setSaved(await api('POST /api/providers/:id/key', { id: provider }, { key: field.value }))
      field.value = ''
      return true
    } catch (error) {
      setSaved({ text: (error as Error).message, tone: 'error' })
      return false
    }
  }

  async function finish(): Promise<void> {
    if (await saveTypedKey()) await attempt(() => onPick(picked))
  }

  function choose(name: string): void {
    setProvider(name)
    setPicked(`${name}/`)
    setSaved(undefined)
    if (keyField.current) keyField.current.value = ''
  }

  const use = (
    <button type="button" class="primary" disabled={!isReady || !/\/./.test(picked)} onClick={onFirstClick(finish)}>
      Use this model
    </button>
  )
  return (
    <Dialog title="Provider, key and model" actions={use}>
      <select aria-label="Provider" value={provider} onChange={(event) => choose(event.currentTarget.value)}>
        {providers.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      {state?.keyVariable && (
        <form onSubmit={save}>
          <input
            ref={keyField}
            type="password"
            autocomplete="off"
            required
            aria-label="Key"
            placeholder={state.keyVariable}
          />
          <button type="submit">Save key</button>
        </form>
      )}
      <div role="status">
        {saved && <Text {...saved} />}
        {(state?.problem ?? listed.problem) && <Text text={state?.problem ?? listed.problem ?? ''} tone="denied" />}
      </div>
      <input aria-label="Model name" value={picked} onInput={(event) => setPicked(event.currentTarget.value.trim())} />
      <div class="commands">
        {models.map((name) => (
          <button type="button" key={name} aria-pressed={name === picked} onClick={() => setPicked(name)}>
            {plain(name)}
          </button>
        ))}
      </div>
    </Dialog>
  )
}
