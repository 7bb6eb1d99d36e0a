import { writeFileSync } from 'node:fs'
import type { CallTree } from '../../../base/call-tree.ts'
import type { Change } from '../../../base/diff.ts'
import { plural } from '../../../base/text.ts'
import { DshError, messageOf } from '../../../kernel/index.ts'
import type { Settings } from '../../../presets/configure.ts'
import { secretTest } from '../../../presets/secret-files.ts'
import type { Harness } from '../../../seams/harness.ts'
import type { CallRecord } from '../../../seams/records.ts'
import type { SessionHeader } from '../../../seams/session.ts'
import { type Audit, type AuditCall, stepsOf } from '../../../session/views/audit.ts'
import { reportOf } from '../../render/audit-report.ts'
import { plain, plainJson } from '../../render/plain.ts'
import { print } from '../../render/style.ts'
import { pageHtml } from './html.ts'
import { Mask, secretTexts } from './mask.ts'
import { type Masking, prepare } from './prepare.ts'
import { gatherScopes } from './scopes.ts'

export interface PageSource {
  harness: Harness
  flags: Settings & { mask?: boolean; json?: boolean }
  header: SessionHeader
  tree: CallTree
  audit: Audit
  changes: Change[]
  /** Every call, also those that a filter left out of `audit`: any of them may have read a secret. */
  records: CallRecord[]
  /** The call that the page opens at. */
  first?: AuditCall
}

export async function writePage(file: string, source: PageSource): Promise<void> {
  const { harness, flags, tree, audit, changes, first } = source
  const scopes = await gatherScopes(harness.service('programs'), tree, audit, first)
  const masking = flags.mask === false ? undefined : await maskingOf(source)
  const html = pageHtml(prepare({ report: reportOf(audit, changes), scopes, firstStep: first?.step }, masking))
  try {
    // A subagent's changes come with dsh's own keys put back.
    writeFileSync(file, harness.service('secrets').mask(html))
  } catch (error) {
    throw new DshError('usage', `Cannot write the page to ${file}: ${messageOf(error)}`)
  }
  const calls = stepsOf(audit).length
  const withVariables = Object.keys(scopes).length
  const masked = masking !== undefined
  const summary = `${plural(calls, 'call')}, ${withVariables} with variables. Secrets are ${masked ? '' : 'NOT '}masked.`
  print(
    flags.json
      ? plainJson({ session: audit.session, file, calls, withVariables, masked })
      : plain(`Wrote ${file}: ${summary}`),
  )
}

async function maskingOf({ flags, header, records }: PageSource): Promise<Masking> {
  const isSecret = await secretTest(flags, header.cwd)
  return { isSecret, mask: new Mask(secretTexts(records, isSecret)) }
}
