import { useLayoutEffect, useRef } from 'preact/hooks'

/**
 * Calls `follow` when the user changes the part of the address after `#`, by a link, by typing or by going back.
 * It is not called for `history.replaceState`, with which a view makes the address name what it shows.
 */
export function useAddressChange(follow: () => void): void {
  const latest = useRef(follow)
  latest.current = follow
  useLayoutEffect(() => {
    const onChange = (): void => latest.current()
    addEventListener('hashchange', onChange)
    return () => removeEventListener('hashchange', onChange)
  }, [])
}
