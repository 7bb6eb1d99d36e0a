// What the agent has to work with. Both views follow the files on disk.
import type { VNode } from 'preact'
import { plain } from '../../../render/plain.ts'
import { Text } from '../inspector/pieces.tsx'
import { Code } from './program.tsx'
import type { ViewProps } from './server.ts'

export function Sdk({ workspace: { sdk, warnings } }: ViewProps): VNode {
  return (
    <section class="page" aria-label="SDK">
      <h2>What a program can call</h2>
      <p class="faint">Save a tool file, and its declaration appears here.</p>
      <Warnings warnings={warnings} />
      <Code code={sdk} />
    </section>
  )
}

export function Plugins({ workspace: { rows, warnings } }: ViewProps): VNode {
  return (
    <section class="page" aria-label="Plugins">
      <h2>Plugins, by the layer that adds them</h2>
      <Warnings warnings={warnings} />
      {[...Map.groupBy(rows, ({ layers }) => layers[0] ?? '')].map(([layer, own]) => (
        <details key={layer} open>
          <summary>
            <b>{plain(layer)}</b> <span class="badge">{own.length}</span>
          </summary>
          {own.map(({ id, use, state, inject, layers }) => (
            <div key={id} class="plugin">
              <code title={use}>{plain(id)}</code>
              <span class={state === 'active' ? 'ok' : state.startsWith('failed') ? 'error' : 'faint'}>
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

function Warnings({ warnings }: { warnings: string[] }): VNode | null {
  return warnings.length > 0 ? <Text text={warnings.join('\n')} tone="denied" /> : null
}
