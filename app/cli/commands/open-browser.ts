import { spawn } from 'node:child_process'
import type { Secrets } from '../../../seams/environment.ts'
import { warn } from '../../render/style.ts'

export function openBrowser(url: string, secrets: Secrets): void {
  const command = process.platform === 'darwin' ? 'open' : 'xdg-open'
  const opener = spawn(command, [url], { env: secrets.scrub(process.env), stdio: 'ignore', detached: true })
  opener.on('error', () => warn('No browser could be opened. Open the address yourself.')).unref()
}
