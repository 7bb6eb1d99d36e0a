import type { VNode } from 'preact'
import { useContext, useEffect, useRef, useState } from 'preact/hooks'
import { plain } from '../../../render/plain.ts'
import type { Choices } from '../../api.ts'
import { Attempt, send } from './actions.ts'
import { Attachments, encodeAll } from './attachments.tsx'
import { useStored } from './hooks.ts'
import { api, type ViewProps } from './server.ts'
import { Settings } from './settings.tsx'

export function Composer({ live: { id, status }, workspace }: Omit<ViewProps, 'at'>): VNode {
  const attempt = useContext(Attempt)
  const [text, setText] = useStored(sessionStorage, `draft ${id}`)
  const [files, setFiles] = useState<File[]>([])
  const [chosen, setChosen] = useState<Partial<Choices>>({})
  const field = useRef<HTMLTextAreaElement>(null)
  const problem = status ? status.problem : !chosen.model && workspace.problem
  const commands = /^\/\S*$/.test(text) ? workspace.commands.filter(({ name }) => name.startsWith(text.slice(1))) : []
  const attach = (added?: FileList | null): void => setFiles([...files, ...(added ?? [])])
  const giveBack = (texts: string[]): void => setText([...texts, field.current?.value].filter(Boolean).join('\n'))
  useEffect(() => field.current?.focus(), [])

  async function submit(queue: boolean): Promise<string | undefined> {
    if (text.trim() === '') return
    setText('')
    setFiles([])
    try {
      const attachments = await encodeAll(files)
      const session = id || (await api('POST /api/sessions', {}, chosen)).id
      const from = location.hash
      const answer = await send(session, { text, queue, attachments })
      if (!id && location.hash === from) location.hash = `#/chat/${session}`
      return answer
    } catch (error) {
      giveBack([text])
      setFiles(files)
      throw error
    }
  }

  const cancel = (): Promise<void> =>
    attempt(async () => giveBack((await api('POST /api/sessions/:id/cancel', { id })).unsent))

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
      {problem && <p class="banner denied">{plain(problem)}</p>}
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
          choices={status ?? { ...workspace.defaults, ...chosen }}
          presets={status ? [status.preset] : workspace.presets}
          workspace={workspace}
          onChange={(name, value) =>
            id ? attempt(() => send(id, { text: `/${name} ${value}` })) : setChosen({ ...chosen, [name]: value })
          }
        />
        {status?.busy && (
          <>
            <button type="button" onClick={cancel}>
              Cancel
            </button>
            <button type="button" disabled={!text.trim()} onClick={() => attempt(() => submit(true))}>
              Queue
            </button>
          </>
        )}
        <button type="button" class="primary" disabled={!text.trim()} onClick={() => attempt(() => submit(false))}>
          {status?.busy ? 'Steer' : 'Send'}
        </button>
      </footer>
    </div>
  )
}
