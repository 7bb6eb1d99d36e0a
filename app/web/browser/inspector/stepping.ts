import { useLayoutEffect, useMemo, useState } from 'preact/hooks'
import { flatten } from '../../../../session/views/audit.ts'
import type { Report, ReportCall } from '../../../render/audit-report.ts'
import { useAddressChange } from './address.ts'
import { applyFilter, type Filter, type Place, placesOf, type Section, sectionsOf } from './model.ts'

export interface Chosen {
  step?: number
  section?: number | 'changes'
}

/** How the page's address names what the inspector shows. */
export interface Address {
  read(): Chosen
  /** Without a section, the session's changes are shown. */
  write(shown: { section?: Section; call?: ReportCall }): void
}

const noFilter: Filter = { tool: '', status: '', path: '' }

export interface Stepping {
  sections: Section[]
  places: Map<number, Place>
  /** Each section's calls that pass the filter. */
  kept: Map<Section, ReportCall[]>
  filter: Filter
  /** None stands for the session's changes. */
  section?: Section
  place?: Place
  choose(step: number): void
  open(section?: Section): void
  move(by: number): void
  setFilter(filter: Filter): void
}

/** What is chosen. It is held by ids, so that it outlasts a newer report. */
export function useStepping(report: Report, address: Address): Stepping {
  const sections = useMemo(() => sectionsOf(report), [report])
  const places = useMemo(() => placesOf(sections), [sections])
  const [filter, setFilter] = useState(noFilter)
  const [chosen, setChosen] = useState(address.read)
  const kept = useMemo(() => new Map(sections.map((one) => [one, applyFilter(one.calls, filter)])), [sections, filter])
  const passing = useMemo(() => flatten([...kept.values()].flat()), [kept])

  const wanted = places.get(chosen.step ?? 0)
  const named = wanted?.section ?? sections.find(({ id }) => id === chosen.section) ?? sections[0]
  const section = chosen.section === 'changes' ? undefined : named
  const passes = passing.some(({ step }) => step === chosen.step)
  const place = passes ? wanted : places.get((section && kept.get(section)?.[0]?.step) ?? 0)

  const choose = (step: number): void => setChosen({ step })

  useLayoutEffect(() => address.write({ section, call: place?.call }), [chosen, section?.id, place?.call.id])
  useAddressChange(() => {
    const next = address.read()
    if (!passing.some(({ step }) => step === next.step)) setFilter(noFilter)
    setChosen(next)
  })

  function move(by: number): void {
    const from = section?.id ?? Infinity
    const before = passing.filter((call) => (place ? call.step < place.call.step : call.id < from)).length
    const target = passing[Math.max(0, Math.min(passing.length - 1, before + (place || by < 0 ? by : by - 1)))]
    if (target) choose(target.step)
  }

  return {
    sections,
    places,
    kept,
    filter,
    section,
    place,
    choose,
    move,
    open: (one) => setChosen({ section: one?.id ?? 'changes' }),
    setFilter(next) {
      const hasMatch = (one: Section): boolean => applyFilter(one.calls, next).length > 0
      const other = section && hasMatch(section) ? undefined : sections.find(hasMatch)
      if (other) setChosen({ section: other.id })
      setFilter(next)
    },
  }
}
