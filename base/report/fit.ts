// How sections are cut to a budget.
//
// Room is shared as water fills vessels of different heights: every body may have the same number of characters, and
// what a short one does not need goes to the long ones. So a short part is never cut to make room for a long one.
// Base64 and minified lines, which a model cannot read, shrink to a stub first, and get only the room that is left.
import { joinSections, type Section } from './sections.ts'

/** Characters from `offset` of one section's body, or of the whole text if `section` is absent. */
export interface Gap {
  section?: number
  offset: number
  length: number
}

type Range = { start: number; end: number }

/** What is set aside for the line that stands in a gap. */
const noteChars = 130
/** A text that is this little over its budget is not worth a cut. So a part that was cut fits when it is asked for. */
const slackChars = 200
/** The least that is shown of a body or a dense run, if anything of it is. */
const stubChars = 300
const denseChars = 2000

export function fitSections(sections: readonly Section[], budget: number, describeGap: (gap: Gap) => string): string {
  if (sum(sections.map(sizeOf)) <= budget + slackChars) return joinSections(sections)
  const shown = chooseSections(sections, budget)
  const bodies = sections.map(({ body, isJson }, index) => ({
    body,
    dense: shown.has(index) && !isJson ? denseRuns(body) : [],
  }))
  const kept = bodies.filter((_, index) => shown.has(index))
  const frames = sections.map(({ head, foot }, index) => {
    if (shown.has(index)) return head.length + foot.length
    return index === 0 || shown.has(index - 1) ? noteChars : 0
  })
  const room = budget - sum(frames)
  const denseSizes = kept.flatMap(({ dense }) => dense.map(lengthOf))
  const readable = kept.map(({ body, dense }) => body.length - sum(dense.map(lengthOf)))
  const denseCap = waterLevel(denseSizes, room - sum(readable))
  const squeezed = kept.map(({ body, dense }) => costOf(squeeze(body, dense, denseCap)))
  const cap = denseCap > stubChars ? Infinity : waterLevel(squeezed, room)

  let text = ''
  let offset = 0
  let leftOutFrom: number | undefined
  const endLeftOut = (): void => {
    if (leftOutFrom !== undefined) text += `\n${describeGap({ offset: leftOutFrom, length: offset - leftOutFrom })}\n`
    leftOutFrom = undefined
  }
  for (const [index, section] of sections.entries()) {
    if (shown.has(index)) {
      endLeftOut()
      const ranges = keepEnds(section.body, squeeze(section.body, bodies[index]?.dense ?? [], denseCap), cap)
      text +=
        section.head + withGaps(section.body, ranges, (gap) => describeGap({ ...gap, section: index })) + section.foot
    } else leftOutFrom ??= offset
    offset += sizeOf(section)
  }
  endLeftOut()
  return text
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0)
const sizeOf = ({ head, body, foot }: Section): number => head.length + body.length + foot.length
const lengthOf = ({ start, end }: Range): number => end - start
const costOf = (ranges: Range[]): number => sum(ranges.map(lengthOf)) + (ranges.length - 1) * noteChars

/** All sections, unless there are so many that not even a stub of each would fit. Then the JSON and short ones come first. */
function chooseSections(sections: readonly Section[], budget: number): Set<number> {
  const leastCost = ({ head, body, foot }: Section): number =>
    head.length + foot.length + Math.min(body.length, stubChars + noteChars)
  if (sum(sections.map(leastCost)) <= budget) return new Set(sections.keys())
  const shown = new Set<number>()
  let left = budget * 0.6
  const ranks = [
    (section: Section) => section.body === '',
    (section: Section) => section.isJson,
    (section: Section) => section.body.length <= stubChars + noteChars,
    () => true,
  ]
  for (const hasRank of ranks) {
    for (const [index, section] of sections.entries()) {
      if (shown.has(index) || !hasRank(section)) continue
      const cost = leastCost(section) + (shown.has(index - 1) ? 0 : noteChars)
      const isFirstBody = section.body !== '' && left >= budget * 0.6
      if (section.body !== '' && cost > left && !isFirstBody) continue
      shown.add(index)
      if (section.body !== '') left -= cost
    }
  }
  return shown
}

/** The largest size to which the longer ones can all be cut, so that everything fits in the room. */
function waterLevel(sizes: number[], room: number): number {
  let left = room
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index))
    if (size > share) return Math.max(stubChars, share - noteChars)
    left -= size
  }
  return left < 0 ? stubChars : Infinity
}

/** Very long lines, and runs of lines that are base64. */
function denseRuns(body: string): Range[] {
  const runs: Range[] = []
  let base64From = 0
  for (let start = 0, end = 0; start <= body.length; start = end + 1) {
    const lineFeed = body.indexOf('\n', start)
    end = lineFeed < 0 ? body.length : lineFeed
    const isBase64 = end - start >= 60 && end - start <= 80 && /^[A-Za-z\d+/=]+\r?$/.test(body.slice(start, end))
    if (isBase64 && end < body.length) continue
    if (start - base64From > denseChars) runs.push({ start: base64From, end: start - 1 })
    if (end - start > denseChars) runs.push({ start, end })
    base64From = end + 1
  }
  return runs
}

/** The ranges of a body that stay when each dense run is cut to `cap` characters. */
function squeeze(body: string, dense: Range[], cap: number): Range[] {
  const ranges: Range[] = []
  let start = 0
  for (const run of dense) {
    if (lengthOf(run) <= cap + noteChars) continue
    ranges.push({ start, end: wholeCharacter(body, run.start + Math.floor(cap * 0.7)) })
    start = wholeCharacter(body, run.end - Math.floor(cap * 0.3))
  }
  return [...ranges, { start, end: body.length }]
}

/** Keeps the start and the end of these ranges, in whole lines where lines are short. */
function keepEnds(body: string, ranges: Range[], cap: number): Range[] {
  if (costOf(ranges) <= cap + noteChars) return ranges
  const head: Range[] = []
  let left = cap * 0.6
  for (const { start, end } of ranges) {
    const fits = end - start <= left
    head.push({ start, end: fits ? end : lineStartNear(body, start + Math.floor(left), start, -1) })
    left -= end - start + noteChars
    if (left <= 0) break
  }
  const tail: Range[] = []
  left = cap * 0.4
  for (const { start, end } of ranges.toReversed()) {
    const fits = end - start <= left
    tail.unshift({ start: fits ? start : lineStartNear(body, end - Math.floor(left), end, 1), end })
    left -= end - start + noteChars
    if (left <= 0) break
  }
  return [...head, ...tail]
}

/** The nearest start of a line in that direction, if there is one close by and before `limit`. */
function lineStartNear(body: string, index: number, limit: number, direction: 1 | -1): number {
  const reach = Math.min(200, Math.abs(limit - index) / 2)
  for (let step = 0; step < reach; step++)
    if (body[index + step * direction - 1] === '\n') return index + step * direction
  return wholeCharacter(body, index)
}

/** Moves past the middle of a surrogate pair, so that both sides of a cut are well-formed. */
export function wholeCharacter(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index + 1 : index
}

function withGaps(body: string, ranges: Range[], describeGap: (gap: Gap) => string): string {
  let text = ''
  let offset = 0
  for (const { start, end } of ranges) {
    if (start > offset) text += `${text.endsWith('\n') ? '' : '\n'}${describeGap({ offset, length: start - offset })}\n`
    text += body.slice(Math.max(start, offset), end)
    offset = end
  }
  return text
}
