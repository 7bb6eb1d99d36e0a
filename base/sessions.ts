import type { Environment } from '../seams/environment.ts'

import type { Session, SessionHeader } from '../seams/session.ts'

/** With a remote, the sessions that work there. Without one, all that were started in this folder. */
export function belongsTo(header: SessionHeader, { cwd, remote }: Environment): boolean {
  return remote ? header.remote === remote : header.cwd === cwd
}

/** State that is rebuilt from a session's log when first needed, and lives as long as the session. */
export function perSession<State>(build: (session: Session) => State): (session: Session) => State {
  const states = new WeakMap<Session, State>()
  return (session) => {
    if (!states.has(session)) states.set(session, build(session))
    return states.get(session) as State
  }
}

/** Where the approvals and saved programs of a private session are kept. They are deleted with it. */
export function privateFolder(home: string, session: string): string {
  return `${home}/private/${session}`
}
