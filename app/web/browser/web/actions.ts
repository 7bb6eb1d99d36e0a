import { createContext } from 'preact'

export interface Note {
  text: string
  failure?: boolean
  /** It is shown only with this session. */
  session: string
}

/** Does something for the user, and shows the text or the dialog that it gives, or the error that it throws. */
export const Attempt = createContext<(work: () => Promise<unknown>) => Promise<void>>(async () => {})

/** A click handler that passes over the second click of a double click, which may land on a new button. */
export function onFirstClick(act?: () => unknown): (event: MouseEvent) => void {
  return (event) => (event.detail > 1 ? event.preventDefault() : void act?.())
}
