import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: 'fast', include: ['test/**/*.test.ts'], exclude: ['test/slow/**'] } },
      { extends: true, test: { name: 'slow', include: ['test/slow/**/*.test.ts'] } },
    ],
    setupFiles: ['test/support/clean-environment.ts'],
    testTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 20 } },
    maxWorkers: 3,
    // Loading the source again for each file would take a tenth of the time.
    isolate: false,
    // Keeps the transformed source between runs, which is most of the time of a run of a few files.
    experimental: { fsModuleCache: true },
  },
})
