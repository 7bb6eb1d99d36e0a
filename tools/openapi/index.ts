// Turns OpenAPI documents into tools. `sources.ts` reads a document and its parts, `operations.ts` and `schemas.ts`
// reduce it to a catalog, and `cache.ts` keeps that. `tool.ts` makes a call. None of them is loaded
// unless a document is configured.

import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { throwImportFailure } from '../../base/install.ts'
import { expandHome } from '../../base/paths.ts'
import { DshError, definePlugin } from '../../kernel/index.ts'
import { config, isUrl } from './config.ts'

export default definePlugin({
  name: 'openapi',
  inject: ['tools', 'environment', 'secrets'],
  config,
  async apply(ctx, settings) {
    const entries = Object.entries(settings.apis)
    if (entries.length === 0) return
    const { Api } = await import('./api.ts').catch(throwImportFailure)
    const apis = entries.map(([name, api]) => {
      // Asking for a variable is what keeps it from commands and out of the log.
      if (api.tokenVariable) ctx.secrets.get(api.tokenVariable)
      if (isUrl(api.document)) return new Api(ctx, name, api)
      const document = resolve(ctx.environment.cwd, expandHome(api.document))
      if (!statSync(document, { throwIfNoEntry: false })?.isFile())
        throw new DshError('config-invalid', `OpenAPI ${name}: there is no file ${document}.`)
      return new Api(ctx, name, { ...api, document })
    })
    await Promise.all(apis.map((api) => api.check()))
    ctx.provide('dsh:openapi', { status: () => Promise.all(apis.map((api) => api.status())) })
    ctx.on('tools/refresh', async (_, signal) => void (await Promise.all(apis.map((api) => api.refresh(signal)))))
    ctx.on('tools/unlisted', (names) => void names.push(...apis.filter((api) => !api.loaded).map((api) => api.name)))
    ctx.on('files/protected', (paths) => void paths.push(...apis.flatMap((api) => api.files)))
  },
})
