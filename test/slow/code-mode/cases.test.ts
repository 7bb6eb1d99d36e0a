import { readdirSync } from 'node:fs'
import { describeCases, folder } from '../../support/cases.ts'

// These two run in slow/code-mode/.
const slow = ['limits.json', 'tasks.json']

for (const file of readdirSync(folder)) {
  if (file.endsWith('.json') && !slow.includes(file)) describeCases(file)
}
