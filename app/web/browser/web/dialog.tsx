import type { ComponentChildren, VNode } from 'preact'
import { useContext, useLayoutEffect, useRef } from 'preact/hooks'
import { Attempt, onFirstClick } from './actions.ts'

interface Props {
  title: string
  children: ComponentChildren
  actions?: ComponentChildren
}

/** Shown by giving it from an attempt. The next attempt takes it away, and the focus goes back to where it was. */
export function Dialog({ title, children, actions }: Props): VNode {
  const attempt = useContext(Attempt)
  const box = useRef<HTMLDialogElement>(null)
  const close = (): Promise<void> => attempt(async () => {})
  useLayoutEffect(() => {
    const dialog = box.current
    dialog?.showModal()
    return () => dialog?.close()
  }, [])
  return (
    <dialog ref={box} aria-label={title} onCancel={close}>
      <h2>{title}</h2>
      {children}
      <footer>
        <button type="button" onClick={onFirstClick(close)}>
          Close
        </button>
        {actions}
      </footer>
    </dialog>
  )
}
