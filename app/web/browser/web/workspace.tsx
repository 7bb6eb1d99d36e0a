// What the agent has to work with. Both views follow the files on disk.
import type { VNode } from 'preact'
import { plain } from '../../../render/plain.ts'
import type { Setup } from '../../api.ts'
import { Text } from '../inspector/pieces.tsx'
import { useLoaded } from './hooks.ts'
import { draftOf } from './message-draft.ts'
import { Code } from './program.tsx'
import { api, type ViewProps } from './server.ts'
import { useTicks } from './subagents.tsx'

function useSetup(session: string): Partial<Setup> {
  const preset = draftOf('').chosen.preset ?? ''
  const { value, problem } = useLoaded(() => api('GET /api/setup', { session, preset }), [useTicks(true)])
  return problem ? { problems: [problem] } : (value ?? {})
}

export function Sdk({ live }: ViewProps): VNode {
  const { preset, sdk = '', problems = [] } = useSetup(live.id)
  return (
    <section class="page" aria-label="SDK">
      <h2>
        What a program can call <Preset name={preset} />
      </h2>
      <p class="faint">Save a tool file, and its declaration appears here.</p>
      <Warnings warnings={problems} />
      <Code code={sdk} />
    </section>
  )
}

export function Plugins({ live }: ViewProps): VNode {
  const { preset, rows = [], problems = [] } = useSetup(live.id)
  return (
    <section class="page" aria-label="Plugins">
      <h2>
        Plugins, by the layer that adds them <Preset name={preset} />
      </h2>
      <Warnings warnings={problems} />
      {[...Map.groupBy(rows, ({ layers }) => layers[0] ?? '')].map(([layer, own]) => (
        <details key={layer} open>
          <summary>
            <b>{plain(layer)}</b> <span class="badge">{own.length}</span>
          </summary>
          {own.map(({ id, use, state, inject, layers }) => (
            <div key={id} class="plugin">
              <code title={use}>{plain(id)}</code>
              <span
                class={
                  state === 'active'
                    ? 'ok'
                    : state.startsWith('failed')
                      ? 'error'
                      : state.startsWith('waiting')
                        ? 'denied'
                        : 'faint'
                }
              >
                {plain(state)}
              </span>
              <span class="faint">
                {plain(
                  [
                    inject.length > 0 && `needs ${inject.join(', ')}`,
                    layers[1] && `changed by ${layers.slice(1).join(', ')}`,
                  ]
                    .filter(Boolean)
                    .join(' · '),
                )}
              </span>
            </div>
          ))}
        </details>
      ))}
    </section>
  )
}

function Preset({ name }: { name?: string }): VNode | null {
  return name ? <span class="badge">preset {plain(name)}</span> : null
}

function Warnings({ warnings }: { warnings: string[] }): VNode | null {
  return warnings.length > 0 ? <Text text={warnings.join('\n')} tone="denied" /> : null
}
