// Where a view stands in a session: the last part of the address `#/VIEW/SESSION/POSITION`.

/** An address without a position stands for the one that this tab last showed in that view. */
export function readPosition(view: string, session: string): string {
  const [, shownView, shownSession, position] = location.hash.split('/')
  const named = shownView === view && shownSession === session && position
  return named || (sessionStorage.getItem(`${view}/${session}`) ?? '')
}

export function writePosition(view: string, session: string, position: string | number): void {
  const [, shownView, shownSession] = location.hash.split('/')
  // A view is drawn once more while the user leaves it.
  if (shownView !== view || shownSession !== session) return
  sessionStorage.setItem(`${view}/${session}`, `${position}`)
  history.replaceState(null, '', `#/${view}/${session}/${position}`)
}

export function inspectorLink(session: string, call?: number): string {
  return `#/inspector/${session}${call ? `/${call}` : ''}`
}
