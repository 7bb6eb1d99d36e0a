import { codeOf, messageOf } from '../../kernel/index.ts'
import { offeredModels, providerStates, saveKey } from '../../session/model-setup.ts'
import type { Screen } from './screen.ts'

/** Asks for a provider, its key and a model. A key that is refused is asked for again. */
export async function logIn({ session, dialogs, feed }: Screen): Promise<void> {
  const { harness } = session
  const isCurrent = (name: string): boolean => session.agent.model.startsWith(`${name}/`)
  const providers = providerStates(harness).sort((a, b) => Number(isCurrent(b.name)) - Number(isCurrent(a.name)))
  const provider = await dialogs.pick(
    'Choose a provider',
    providers.map((state) => ({ label: state.name, detail: state.keyVariable, value: state })),
  )
  if (!provider) return
  const { name, keyVariable, problem } = provider
  let models: string[] | undefined
  while (!models) {
    const title = `Paste the key for ${name}. It is not shown.${problem ? '' : ' Enter alone changes nothing.'}`
    const key = keyVariable ? await dialogs.ask(title, { masked: true }) : ''
    if (key === undefined) return
    try {
      if (key !== '' || (keyVariable && problem)) feed.note(saveKey(harness, name, key))
      models = await dialogs.wait(`Asking ${name} for its models`, offeredModels(harness, name))
      if (!models) return
    } catch (error) {
      feed.note(harness.service('secrets').mask(messageOf(error)), 'red')
      // A provider that cannot list its models may still answer requests.
      if (!keyVariable || !['usage', 'model-auth'].includes(codeOf(error) ?? '')) models = []
    }
  }
  const known = new Set([...(isCurrent(name) ? [session.agent.model] : []), ...models])
  const choices = [...known].map((model) => ({ label: model, value: model }))
  const picked =
    known.size > 0 ? await dialogs.pick('Choose a model', [...choices, { label: 'Another…', value: '' }]) : ''
  const typed = picked === '' ? (await dialogs.ask(`The name of a model of ${name}`))?.trim() : undefined
  const model = typed ? `${name}/${typed}` : picked
  if (!model) return
  session.setModel(model)
  feed.note(`The model is ${model}.`)
}
