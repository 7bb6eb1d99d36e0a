import type { RefObject } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

const nearEndPx = 60

/** Keeps a box scrolled to its end, until the user scrolls up. Sending a message, or scrolling back down, resumes that. */
export function useFollowingEnd(): RefObject<HTMLDivElement | null> {
  const box = useRef<HTMLDivElement>(null)
  const state = useRef({ isFollowing: true, top: 0 }).current
  const follow = (): void => {
    if (!box.current || !state.isFollowing) return
    box.current.scrollTo(0, box.current.scrollHeight)
    state.top = box.current.scrollTop
  }
  useLayoutEffect(follow)
  useLayoutEffect(() => {
    const element = box.current
    if (!element) return undefined
    const onScroll = (): void => {
      const { scrollHeight, scrollTop, clientHeight } = element
      // A change of size also moves the end away, and is no wish of the user's.
      if (scrollHeight - scrollTop - clientHeight < nearEndPx) state.isFollowing = true
      else if (scrollTop < state.top) state.isFollowing = false
      state.top = scrollTop
    }
    const onSent = (): void => {
      state.isFollowing = true
      follow()
    }
    const resizes = new ResizeObserver(follow)
    resizes.observe(element)
    element.addEventListener('scroll', onScroll)
    addEventListener('message-sent', onSent)
    return () => {
      resizes.disconnect()
      removeEventListener('message-sent', onSent)
    }
  }, [])
  return box
}
