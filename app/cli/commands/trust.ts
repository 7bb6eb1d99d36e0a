import { environmentOf } from '../../../presets/configure.ts'
import { approveChanges, needsTrust, setTrust, skippedForTrust } from '../../../presets/trust.ts'
import { plain } from '../../render/plain.ts'
import { print, warn } from '../../render/style.ts'
import type { Flags } from './shared.ts'

/** Trusts one folder, the workspace unless another is named. It never changes a folder above, but says where those stand. */
export async function trust(folder: string | undefined, flags: Flags & { revoke?: boolean }): Promise<number> {
  const settings = { ...flags, cwd: folder ?? flags.cwd, trust: undefined }
  const environment = environmentOf(settings)
  const { home, cwd, projects } = environment
  if (flags.revoke) {
    setTrust(home, cwd, false)
    print(plain(`${cwd} is not trusted.`))
    for (const above of projects.filter((project) => project.trusted && project.folder !== cwd))
      warn(`${above.folder} is still trusted, and what it holds loads here. Run dsh trust --revoke in that folder.`)
    return 0
  }
  const approved = await approveChanges(environment)
  if (approved.length > 0) print(plain(`Approved the agent's changes to ${approved.join(', ')}.`))
  setTrust(home, cwd, true)
  const found = needsTrust(cwd)
  print(plain(`Trusted ${cwd}.${found.length > 0 ? ` dsh will load ${found.join(', ')}.` : ''}`))
  for (const message of skippedForTrust(environmentOf(settings), environmentOf(flags).cwd)) warn(message)
  return 0
}
