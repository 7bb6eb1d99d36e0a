#!/usr/bin/env node
// Node reads a file's source map as it loads the file, so maps are turned on before the rest of dsh is imported.
// They are off by default because reading them slows every start.
if (process.env.DSH_DEBUG) process.setSourceMapsEnabled(true)
await import('./main.ts')

export {}
