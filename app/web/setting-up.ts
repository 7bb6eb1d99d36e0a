// The routes for choosing a provider, entering its key and picking a model.
import { z } from 'zod'
import { canSeeImages, offeredModels, providerStates, saveKey } from '../../session/model-setup.ts'
import type { Backend } from './backend.ts'
import { body, type Handlers } from './handlers.ts'

export function settingUp(backend: Backend) {
  const { harness } = backend
  return {
    'GET /api/providers': () => providerStates(harness),
    async 'POST /api/providers/:id/key'(provider, request) {
      const { key } = await body(request, z.object({ key: z.string() }))
      const text = saveKey(harness, provider, key)
      backend.emit('workspace')
      return { text }
    },
    'GET /api/providers/:id/models': (provider) => offeredModels(harness, provider),
    'GET /api/vision': async (_, request) => ({ vision: await canSeeImages(harness, request.query('model') ?? '') }),
  } satisfies Partial<Handlers>
}
