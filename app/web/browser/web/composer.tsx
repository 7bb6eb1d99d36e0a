import type { VNode } from 'preact'
import { useContext, useEffect, useRef } from 'preact/hooks'
import { isObject } from '../../../../base/json.ts'
import { plain } from '../../../render/plain.ts'
import type { Choices } from '../../api.ts'
import { Attempt } from './actions.ts'
import { Attachments, isImage } from './attachments.tsx'
import { useLoaded } from './hooks.ts'
import { useDraft } from './message-draft.ts'
import { send } from './send.tsx'
import { api, type ViewProps } from './server.ts'
import { Settings } from './settings.tsx'
import { Setup } from './setup.tsx'
import { offerUndo } from './undo.tsx'

/** It stays mounted from one session to the next, so that no key is lost while a new session opens. */
export function Composer({ live, workspace }: Pick<ViewProps, 'live' | 'workspace'>): VNode {
  const { id, status } = live
  const attempt = useContext(Attempt)
  const draft = useDraft(id)
  const { text, files, chosen } = draft
  const field = useRef<HTMLTextAreaElement>(null)
  const choices = status ?? { ...workspace.defaults, ...chosen }
  const problem = status ? status.problem : !id && choices.model === workspace.defaults.model && workspace.problem
  const commands = /^\/\S*$/.test(text) ? workspace.commands.filter(({ name }) => name.startsWith(text.slice(1))) : []
  const isEmpty = text.trim() === '' && files.length === 0
  const setText = (next: string): void => draft.change({ text: next })
  const setFiles = (next: File[]): void => draft.change({ files: next })
  const attach = (added?: FileList | null): void => setFiles([...files, ...(added ?? [])])
  useEffect(() => field.current?.focus(), [id])
  const lastCall = live.transcript.calls.roots.at(-1)
  useEffect(() => {
    const args = lastCall?.call.args
    if (isObject(args)) draft.noteShellCommand(args.command)
  }, [lastCall])

  function submit(queue: boolean): Promise<unknown> {
    dispatchEvent(new Event('message-sent'))
    field.current?.focus()
    const typed = draft.text.trim()
    if (!id || !/^\/undo(\s+--force)?$/.test(typed)) return draft.submit(queue, choices)
    setText('')
    return offerUndo(live, /\s--force$/.test(typed))
  }

  const cancel = (): Promise<void> =>
    attempt(async () => draft.giveBack(await api('POST /api/sessions/:id/cancel', { id })))
  const choose = async (name: keyof Choices, value: string): Promise<unknown> =>
    id ? send(id, { text: `/${name} ${value}` }) : draft.change({ chosen: { ...chosen, [name]: value } })
  const setUp = (): Promise<void> =>
    attempt(async () => <Setup model={choices.model} onPick={(model) => choose('model', model)} />)

  function onKey(event: KeyboardEvent): void {
    if (event.isComposing || event.shiftKey) return
    if (event.key === 'Enter') void attempt(() => submit(event.altKey))
    else if (event.key === 'Tab' && commands[0]) setText(`/${commands[0].name} `)
    else if (event.key === 'Escape' && status?.busy) void cancel()
    else return
    event.preventDefault()
  }

  return (
    <div class="composer">
      {problem && (
        <p class="banner denied">
          <span class="said">{plain(problem)}</span>
          {!status?.readOnly && (
            <button type="button" class="primary" onClick={setUp}>
              Set up a model
            </button>
          )}
        </p>
      )}
      {status?.planning && <PlanBanner />}
      {draft.lost.length > 0 && (
        <p class="banner denied" role="alert">
          <span>These attachments did not outlast the reload. Attach them again: {plain(draft.lost.join(', '))}</span>
          <button type="button" onClick={() => setFiles(files)}>
            Dismiss
          </button>
        </p>
      )}
      {files.some(isImage) && <VisionWarning key={choices.model} model={choices.model} />}
      <div class="commands">
        {commands.map(({ name, description }) => (
          <button type="button" key={name} onClick={() => [setText(`/${name} `), field.current?.focus()]}>
            <code>/{plain(name)}</code> <span class="faint">{plain(description)}</span>
          </button>
        ))}
      </div>
      <textarea
        ref={field}
        aria-label="Message"
        placeholder={
          status?.busy
            ? 'Enter steers this turn, Alt+Enter queues, Esc cancels'
            : 'Describe a task, or type / for commands'
        }
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKey}
        onPaste={(event) => attach(event.clipboardData?.files)}
        onDrop={(event) => {
          if (event.dataTransfer?.files.length) event.preventDefault()
          attach(event.dataTransfer?.files)
        }}
      />
      <footer>
        <Attachments files={files} setFiles={setFiles} />
        <Settings
          choices={choices}
          presets={id ? [choices.preset] : workspace.presets}
          workspace={workspace}
          onChange={(name, value) => attempt(() => choose(name, value))}
          onSetUp={setUp}
        />
        {status?.busy && (
          <>
            <button type="button" onClick={cancel}>
              Cancel
            </button>
            <button type="button" disabled={isEmpty} onClick={() => attempt(() => submit(true))}>
              Queue
            </button>
          </>
        )}
        <button type="button" class="primary" disabled={isEmpty} onClick={() => attempt(() => submit(false))}>
          {status?.busy ? 'Steer' : 'Send'}
        </button>
      </footer>
    </div>
  )
}

export function PlanBanner(): VNode {
  return <p class="banner running">Plan mode is on: nothing is changed until you approve a plan.</p>
}

function VisionWarning({ model }: { model: string }): VNode | null {
  const { value } = useLoaded(() => api('GET /api/vision', { model }), [model])
  if (value?.vision !== false) return null
  return (
    <p class="banner denied" role="alert">
      {plain(model)} cannot see images. Choose another model, or it will get only the file's name.
    </p>
  )
}
