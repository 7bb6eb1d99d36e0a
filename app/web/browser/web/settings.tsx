import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { modes } from '../../../../seams/agent.ts'
import type { Choices, Workspace } from '../../api.ts'

interface SettingsProps {
  choices: Choices
  presets: string[]
  workspace: Workspace
  onChange(name: keyof Choices, value: string): void
  onSetUp(): void
}

export function Settings({ choices, presets, workspace, onChange, onSetUp }: SettingsProps): VNode {
  const [typed, setTyped] = useState<string>()
  const choice = (name: keyof Choices, label: string, options: readonly string[]): VNode => (
    <select
      aria-label={label}
      title={label}
      value={choices[name]}
      disabled={options.length < 2}
      onChange={(event) => onChange(name, event.currentTarget.value)}
    >
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  )
  return (
    <div class="settings">
      {choice('preset', 'Preset', presets)}
      <input
        aria-label="Model"
        title="Model, as PROVIDER/NAME"
        list="providers"
        value={typed ?? choices.model}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => event.key === 'Enter' && event.currentTarget.blur()}
        onBlur={() => {
          if (typed?.trim()) onChange('model', typed.trim())
          setTyped(undefined)
        }}
      />
      <datalist id="providers">
        {workspace.providers.map((provider) => (
          <option key={provider} value={`${provider}/`} />
        ))}
      </datalist>
      <button type="button" title="Choose a provider, enter its key and pick a model" onClick={onSetUp}>
        Keys
      </button>
      {choice('mode', 'Mode', modes)}
    </div>
  )
}
