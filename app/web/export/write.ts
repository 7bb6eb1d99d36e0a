import { writeFileSync } from 'node:fs'
import type { CallTree } from '../../../base/call-tree.ts'
import { plural } from '../../../base/text.ts'
import { DshError, messageOf } from '../../../kernel/index.ts'
import type { Settings } from '../../../presets/configure.ts'
import { secretsOf } from '../../../presets/secret-files.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { CallRecord } from '../../../seams/records.ts'
import type { SessionHeader } from '../../../seams/session.ts'
import { collectEffects, readIfThere } from '../../../session/changes.ts'
import { type Audit, type AuditCall, stepsOf } from '../../../session/views/audit.ts'
import type { Report } from '../../render/audit-report.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { print } from '../../render/style.ts'
import { pageHtml } from './html.ts'
import { Mask } from './mask.ts'
import { type Masking, prepare } from './prepare.ts'
import { gatherScopes } from './scopes.ts'
import { readSecretFiles, secretTexts } from './secrets.ts'

export interface PageSource {
  harness: Harness
  flags: Settings & { mask?: boolean; json?: boolean }
  header: SessionHeader
  tree: CallTree
  audit: Audit
  report: Report
  /** Every call, also those that a filter left out of `audit`: any of them may have read a secret. */
  records: CallRecord[]
  /** The call that the page opens at. */
  first?: AuditCall
}

export async function writePage(file: string, source: PageSource): Promise<void> {
  const { harness, flags, tree, audit, report, first } = source
  const scopes = await gatherScopes(harness.service('programs'), tree, audit, first)
  const masking = flags.mask === false ? undefined : await maskingOf(source)
  const html = pageHtml(prepare({ report, scopes, firstStep: first?.step }, masking))
  try {
    // A subagent's changes come with dsh's own keys put back.
    writeFileSync(file, harness.service('secrets').mask(html))
  } catch (error) {
    throw new DshError('usage', `Cannot write the page to ${file}: ${messageOf(error)}`)
  }
  const calls = stepsOf(audit).length
  const withVariables = Object.keys(scopes).length
  const masked = masking !== undefined
  const summary = `${plural(calls, 'call')}, ${withVariables} with variables. ${masking?.description.details ?? 'Secrets are NOT masked.'}`
  print(
    flags.json
      ? plainJson({ session: audit.session, file, calls, withVariables, masked })
      : plain(`Wrote ${file}: ${summary}`),
  )
}

async function maskingOf(source: PageSource): Promise<Masking> {
  const { flags, header, records } = source
  const { isSecret, find } = await secretsOf(flags, header.cwd)
  const { texts, unread } = readSecretFiles(find([header.cwd, ...(header.addDirs ?? [])]))
  const logged = secretTexts([...records, ...callsOfAncestors(source)], isSecret)
  const files = plural(texts.length, 'secret file')
  const details = [
    `Masked wherever they appear: the values in ${files} on this machine, what the log shows of secret files, and strings that look like keys.`,
    unread > 0 && `${plural(unread, 'secret file')} could not be read, or had more than 256 KB.`,
    header.remote && 'The files of the remote workspace were not read.',
    'Any other secret is still in the page, so read it before you share it.',
  ]
  const summary = `Masked: values of ${files}, secret files in the log, key-like strings${unread > 0 ? ` (${unread} unread)` : ''}`
  return {
    isSecret,
    mask: new Mask(new Set([...texts, ...logged])),
    description: { summary, details: details.filter(Boolean).join(' ') },
  }
}

/** A subagent may have been handed a secret that its parent read. */
function callsOfAncestors({ harness, header }: PageSource): CallRecord[] {
  const sessions = harness.service('sessions')
  const calls: CallRecord[][] = []
  for (let { parent } = header; parent; parent = sessions.header(parent.session).parent) {
    const events = readIfThere(sessions, parent.session, false)
    if (!events) break
    calls.push(collectEffects(events, sessions).calls)
  }
  return calls.flat()
}
