// What came of the calls in a card: the output of its commands, the user's answers, and the result of a direct call.
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { argsOf, walk } from '../../../../base/call-tree.ts'
import { plural } from '../../../../base/text.ts'
import type { CallRecord } from '../../../../seams/records.ts'
import { commandFailureOf, commandOutputOf, lastLinesOf, resultText } from '../../../../session/views/results.ts'
import { plain } from '../../../render/plain.ts'
import { subjectOf } from '../../../render/preview.ts'
import { Text } from '../inspector/pieces.tsx'

const maxShown = 8
const resultChars = 1500

const isCommand = ({ call, start }: CallRecord): boolean =>
  start?.data.effects === 'shell' || call.tool === 'job_output'

export function Outcomes({ record }: { record: CallRecord }): VNode {
  const isDirect = (one: CallRecord): boolean => one === record && !one.program && one.changes.length === 0
  const all = [...walk([record])].filter(
    (one) => one.result?.data.value !== undefined && (isCommand(one) || one.call.tool === 'ask_user' || isDirect(one)),
  )
  // Where not all fit, failures come first.
  const kept = new Set([...all.filter(commandFailureOf), ...all].slice(0, maxShown))
  const shown = all.length <= maxShown ? all : [...kept]
  return (
    <>
      {shown.map((one) => (
        <Outcome key={one.id} record={one} isNested={one !== record} />
      ))}
      {all.length > shown.length && (
        <p class="faint">The inspector has {plural(all.length - shown.length, 'more result')}.</p>
      )}
    </>
  )
}

function Outcome({ record, isNested }: { record: CallRecord; isNested: boolean }): VNode {
  const [isWhole, setWhole] = useState(false)
  const value = record.result?.data.value ?? null
  const failure = commandFailureOf(record)
  const output = isCommand(record) ? commandOutputOf(value) : ''
  const whole = output || (failure || (isNested && isCommand(record)) ? '' : resultText(value))
  const lastLines = failure || !isNested ? lastLinesOf(value).join('\n') : ''
  const short = isCommand(record) && (output || failure || isNested) ? lastLines : resultText(value, resultChars)
  const text = isWhole ? whole : short
  return (
    <div class="outcome">
      {isNested && <code>{plain(`${record.call.tool} ${subjectOf({ args: argsOf(record) }, 70)} `)}</code>}
      {failure && <span class="badge failed">{failure}</span>}{' '}
      {short !== whole && (
        <button type="button" class="badge" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : 'Show all output'}
        </button>
      )}
      {text && <Text text={text} />}
    </div>
  )
}
