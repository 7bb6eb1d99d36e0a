import { useEffect, useRef, useState } from 'preact/hooks'

/** Follows `value`, but changes at most once in `ms`. */
export function useThrottled<Value>(value: Value, ms: number): Value {
  const [shown, setShown] = useState(value)
  const changedAt = useRef(0)
  useEffect(() => {
    if (value === shown) return
    const timer = setTimeout(
      () => {
        changedAt.current = Date.now()
        setShown(value)
      },
      Math.max(0, changedAt.current + ms - Date.now()),
    )
    return () => clearTimeout(timer)
  }, [value])
  return shown
}

/** The last answer stays while the next is on its way. */
export function useLoaded<Value>(load: () => Promise<Value>, inputs: unknown[]): { value?: Value; problem?: string } {
  const [loaded, setLoaded] = useState<{ value?: Value; problem?: string }>({})
  const order = useRef({ asked: 0, shown: 0 }).current
  useEffect(() => {
    const turn = ++order.asked
    void load()
      .then(
        (value) => ({ value }),
        (error: Error) => ({ problem: error.message }),
      )
      .then((next) => {
        if (turn < order.shown) return
        order.shown = turn
        setLoaded(({ value }) => ({ value, ...next }))
      })
  }, inputs)
  return loaded
}

/** Text that outlasts a reload. */
export function useStored(storage: Storage, key: string): [string, (text: string) => void] {
  const [text, setText] = useState(storage.getItem(key) ?? '')
  return [
    text,
    (next) => {
      setText(next)
      storage.setItem(key, next)
    },
  ]
}
