import { type Mode, modes } from '../seams/agent.ts'

/** Whether `mode` grants something that `other` does not. */
export function isWider(mode: Mode, other: Mode): boolean {
  return modes.indexOf(mode) > modes.indexOf(other)
}

export function narrowest(first: Mode, ...others: Mode[]): Mode {
  return others.reduce((least, mode) => (isWider(least, mode) ? mode : least), first)
}
