import { compareText, plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import { ModelError } from '../../../seams/llm.ts'
import { painter, print, warn } from '../../render/style.ts'
import { type Flags, withHarness } from './shared.ts'

export function listModels(named: string | undefined, flags: Flags): Promise<number> {
  // `--base-url` belongs to the provider of the model, so the one that is named takes that place.
  const model = named && flags.baseUrl ? `${named}/any` : flags.model
  return withHarness({ ...flags, model }, async (harness) => {
    const llm = harness.service('llm')
    const [provider = ''] = (named ?? llm.model).split('/')
    const adapter = llm.adapter(provider)
    if (!adapter.list)
      throw new DshError('usage', `Provider ${provider} has no list of models. Its own console shows their names.`)
    const signal = AbortSignal.timeout(30_000)
    const offered = await adapter.list(signal).catch((error: unknown) => {
      throw signal.aborted ? new ModelError('transient', `Provider ${provider} gave no list within 30 s.`) : error
    })
    const models = offered
      .map(({ name, contextTokens }) => ({ model: `${provider}/${name}`, name, contextTokens }))
      .sort((a, b) => compareText(a.model, b.model))
    const paint = painter(process.stdout)
    const width = Math.max(...models.map(({ model }) => model.length))
    if (flags.json) print(JSON.stringify(models))
    else if (models.length === 0) warn(`Provider ${provider} offers no models.`)
    else {
      for (const { model, contextTokens: size } of models)
        print(size ? `${paint(model.padEnd(width))}  ${paint(plural(size, 'token'), 'dim')}` : paint(model))
    }
    return 0
  })
}
