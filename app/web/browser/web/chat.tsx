import type { VNode } from 'preact'
import { useContext, useMemo, useState } from 'preact/hooks'
import { describeExpected } from '../../../../base/answers.ts'
import { plural } from '../../../../base/text.ts'
import { foldAttachedFiles } from '../../../../session/views/attached-files.ts'
import type { Item } from '../../../../session/views/transcript.ts'
import { plain } from '../../../render/plain.ts'
import { Attempt } from './actions.ts'
import { Running, Waiting } from './activity.tsx'
import { useFollowingEnd } from './follow-end.ts'
import { Markdown } from './markdown.tsx'
import { draftOf } from './message-draft.ts'
import { CallCard, Draft } from './program.tsx'
import { PromptCard } from './prompt.tsx'
import { api, type Live, type ViewProps } from './server.ts'
import { Redo } from './undo.tsx'

const pageItems = 200

export function Chat({ live, workspace }: ViewProps): VNode {
  const { id, status, transcript } = live
  const attempt = useContext(Attempt)
  const [first, setFirst] = useState(Math.max(0, transcript.items.length - pageItems))
  const box = useFollowingEnd()
  const prompt = status?.waiting[0]
  const lastUndo = [...live.undos.keys()].at(-1)
  const discard = async (): Promise<void> => draftOf(id).giveBack(await api('POST /api/sessions/:id/discard', { id }))
  return (
    <div class="chat">
      <div class="log" role="log" ref={box}>
        {transcript.items.length === 0 && (
          <div class="empty">
            <h1>What shall we work on?</h1>
            The agent writes programs that read, edit and run things in <code>{plain(workspace.cwd)}</code>.
            <br />
            You can inspect each call, and undo a turn's changes. Type / for commands.
          </div>
        )}
        {first > 0 && (
          <button type="button" onClick={() => setFirst(Math.max(0, first - pageItems))}>
            Show earlier messages
          </button>
        )}
        {transcript.items.slice(first).map((item) => (
          <Entry key={item.seq} item={item} live={live} />
        ))}
        {status?.pending.map(({ text, kind }) => (
          <div class="user pending">
            <small class="faint">{kind === 'steer' ? 'Steers the next step' : 'Queued for the next turn'}</small>
            <p class="said">{plain(foldAttachedFiles(text))}</p>
          </div>
        ))}
        {status?.busy && !prompt && <Waiting wait={status.wait} />}
        {lastUndo && !status?.busy && <Redo key={lastUndo} session={id} undo={lastUndo} />}
        {status?.unfinished && !status.busy && !status.problem && (
          <p class="faint">
            The last turn did not finish.{' '}
            <button type="button" onClick={() => attempt(() => api('POST /api/sessions/:id/resume', { id }))}>
              Resume
            </button>{' '}
            {status.cutOff && (
              <button type="button" onClick={() => attempt(discard)}>
                Discard
              </button>
            )}
          </p>
        )}
      </div>
      <Running session={id} running={status?.running ?? []} />
      {prompt && <PromptCard key={prompt.id} prompt={prompt} session={id} more={status.waiting.length - 1} />}
    </div>
  )
}

function Entry({ item, live }: { item: Item; live: Live }): VNode {
  const open = item.kind === 'call' ? !item.record.result : item.kind === 'assistant' && !item.done
  const busy = open && live.status?.busy === true
  const drawn = useMemo(() => drawItem(item, live, busy), [live.changedAt.get(item), open, busy])
  if (![...live.undos.values()].some(({ from, to }) => item.seq >= from && item.seq <= to)) return drawn
  return (
    <div class="undone">
      {item.kind === 'call' && <span class="badge interrupted">undone</span>}
      {drawn}
    </div>
  )
}

function drawItem(item: Item, live: Live, busy: boolean): VNode {
  if (item.kind === 'call') return <CallCard record={item.record} session={live.id} busy={busy} />
  if (item.kind === 'summary') return <p class="summary said faint">{plain(item.text)}</p>
  if (item.kind === 'notice') return <p class={item.failure ? 'said error' : 'said faint'}>{plain(item.text)}</p>
  if (item.kind === 'assistant')
    return (
      <div class="speech">
        {item.reasoning && <Folded title="Reasoning" text={item.reasoning} />}
        {item.answer && <p class="faint">The program's answer</p>}
        {item.text && <Markdown text={item.text} />}
        {item.answer?.expected && <p class="faint">{plain(describeExpected(item.answer) ?? '')}</p>}
        {item.drafts.map((json) => (
          <Draft json={json} />
        ))}
      </div>
    )
  if (item.source === 'notice') return <Folded title="A notice to the model" text={item.text} />
  return (
    <div class="user">
      {item.source !== 'user' && <small class="faint">{plain(item.source)}</small>}
      <p class="said">{plain(foldAttachedFiles(item.text))}</p>
      {item.images > 0 && <span class="badge">{plural(item.images, 'image')}</span>}
    </div>
  )
}

function Folded({ title, text }: { title: string; text: string }): VNode {
  return (
    <details class="faint">
      <summary>{title}</summary>
      <p class="said">{plain(text)}</p>
    </details>
  )
}
