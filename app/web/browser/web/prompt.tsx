// An approval or a question. It never takes the focus: a key meant for the message must not answer it.
import type { VNode } from 'preact'
import { useContext, useState } from 'preact/hooks'
import type { Answer } from '../../../../seams/events.ts'
import { plain } from '../../../render/plain.ts'
import type { Prompt } from '../../api.ts'
import { DiffLines, Value } from '../inspector/pieces.tsx'
import { Attempt, onFirstClick } from './actions.ts'
import { api } from './server.ts'

const labels = { once: 'Allow once', program: 'Allow for this program', always: 'Always allow' }

/** What was typed into each card, so that it outlasts a look at another view or session. */
const typedAnswers = new Map<string, string>()

export function PromptCard({ prompt, session, more }: { prompt: Prompt; session: string; more: number }): VNode {
  const attempt = useContext(Attempt)
  const key = `${session} ${prompt.id}`
  const [text, setText] = useState(typedAnswers.get(key) ?? '')
  const asks = prompt.kind === 'question'
  const hint = asks ? 'Your answer' : 'Why not? (optional)'
  const answer = (answer: Answer | string): Promise<void> =>
    attempt(async () => {
      await api('POST /api/sessions/:id/answers', { id: session }, { id: prompt.id, answer })
      typedAnswers.delete(key)
    })
  const choices = asks
    ? (prompt.options ?? []).map((option) => [option, option] as const)
    : [
        ...(['once', ...prompt.lasting] as const).map((kind) => [labels[kind], { kind }] as const),
        ...(prompt.scopes ?? []).map(
          ({ scope, covers }) =>
            [`Keep for ${covers}${scope === 'prefix' ? ' …' : ''}`, { kind: 'always', scope }] as const,
        ),
      ]
  return (
    <section class="card prompt" aria-label={asks ? 'Question' : 'Approval'}>
      <header aria-live="assertive">
        <b>{asks ? 'The agent asks' : `Allow ${plain(prompt.tool)}?`}</b>
        <span class="faint">{!asks && plain(prompt.reason)}</span>
        {more > 0 && <span class="badge">{more} more waiting</span>}
      </header>
      <div class="asked">{asks ? <p class="said">{plain(prompt.text)}</p> : <Request prompt={prompt} />}</div>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          void answer(asks ? text : { kind: 'no', reason: text || undefined })
        }}
      >
        {choices.map(([label, value], index) => (
          <button type="button" class={index || asks ? '' : 'primary'} onClick={onFirstClick(() => answer(value))}>
            {plain(label)}
          </button>
        ))}
        <input
          aria-label={hint}
          placeholder={hint}
          required={asks}
          value={text}
          onInput={({ currentTarget: { value } }) => {
            typedAnswers.set(key, value)
            setText(value)
          }}
        />
        <button type="submit" onClick={onFirstClick()}>
          {asks ? 'Answer' : 'Deny'}
        </button>
      </form>
    </section>
  )
}

function Request({ prompt: { line, source, args, diff } }: { prompt: Prompt & { kind: 'approval' } }): VNode {
  return (
    <>
      {diff && (
        <div class="diff">
          <DiffLines
            lines={plain(diff)
              .replace(
                /^--- (?:a\/)?(.*)\n\+{3} (?:\/dev\/null|(?:b\/)?(.*))\n/,
                (_, before, after) => `${after ?? before}\n`,
              )
              .trimEnd()
              .split('\n')}
          />
        </div>
      )}
      {source && (
        <p class="said">
          <span class="badge">line {line}</span> <code>{plain(source)}</code>
        </p>
      )}
      {diff ? (
        <details>
          <summary>Arguments</summary>
          <Value value={args} />
        </details>
      ) : (
        <Value value={args} />
      )}
    </>
  )
}
