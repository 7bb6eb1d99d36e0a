import { fullName } from '../../../base/calls.ts'
import { brief, plural } from '../../../base/text.ts'
import { DshError } from '../../../kernel/index.ts'
import { modes } from '../../../seams/agent.ts'
import type { CommandResult, SlashCommand } from '../../../seams/commands.ts'
import type { SessionController } from '../../../session/controller.ts'
import { offeredModels, providerStates } from '../../../session/model-setup.ts'
import { duration } from '../../../session/views/audit.ts'
import { columns, type Needs } from './shared.ts'

export function aboutTheAgent(ctx: Needs, session: SessionController): SlashCommand[] {
  const { commands, llm, tools } = ctx
  return [
    {
      name: 'help',
      description: 'list the commands',
      run: () => ({ text: columns(commands.list().map(({ name, description }) => [`/${name}`, description])) }),
    },
    {
      name: 'model',
      description: 'show the model, or change it: /model PROVIDER/NAME',
      async run(model, { agent }) {
        const text = `The model is ${agent.model}. The providers are ${llm.providers.join(', ')}.`
        if (model === '') return { text, choices: await modelChoices(session) }
        if (!/^[^/\s]+\/\S+$/.test(model))
          throw new DshError('usage', 'Expected PROVIDER/NAME, such as deepseek/deepseek-flash.')
        llm.adapter(model)
        session.setModel(model)
        return { text: `The model is now ${model}.` }
      },
    },
    {
      name: 'mode',
      description: `show the mode, or change it: ${modes.join(', ')}`,
      run(name, { agent }) {
        const mode = modes.find((known) => known === (name || agent.mode))
        if (!mode) throw new DshError('usage', `Unknown mode ${name}. The modes are ${modes.join(', ')}.`)
        if (name !== '') session.setMode(mode)
        return { text: `The mode is ${name && 'now '}${mode}.` }
      },
    },
    {
      name: 'mcp',
      description: 'list the MCP servers and their state',
      async run() {
        const servers = (await ctx.get('mcp')?.status()) ?? []
        const rows = servers.map(({ name, state, tools, problem }) => [name, state, problem ?? plural(tools, 'tool')])
        return { text: columns(rows) || 'No MCP servers are configured.' }
      },
    },
    {
      name: 'jobs',
      description: 'list the running jobs and terminals; /jobs stop ID ends one',
      run(args) {
        const [verb, id = ''] = args.split(/\s+/)
        if (verb && (!['stop', 'kill'].includes(verb) || id === ''))
          throw new DshError('usage', 'Expected /jobs or /jobs stop ID.')
        if (verb) session.stopProcess(id)
        if (verb) return { text: `Stopped ${id}.` }
        const rows = session
          .status()
          .running.map(({ id, since, command }) => [id, duration(Date.now() - since), brief(command, 60)])
        return { text: columns(rows) || 'Nothing is running.' }
      },
    },
    {
      name: 'tools',
      description: 'list the tools, or those whose name holds a text',
      async run(text, { agent, signal }) {
        await tools.refresh(agent, signal)
        const found = tools.list(agent).filter((tool) => !tool.modelOnly && fullName(tool).includes(text))
        const more = found.length > 200 ? `\n… and ${found.length - 200} more` : ''
        return {
          text:
            columns(found.slice(0, 200).map((tool) => [fullName(tool), brief(tool.description, 56)])) + more ||
            'No tools.',
        }
      },
    },
  ]
}

/** The models of the session's provider and of each other that has a key. One that does not answer is left out. */
async function modelChoices({ harness, agent }: SessionController): Promise<CommandResult['choices']> {
  const secrets = harness.service('secrets')
  const usable = providerStates(harness).filter(
    ({ name, keyVariable, problem }) =>
      !problem && (agent.model.startsWith(`${name}/`) || secrets.get(keyVariable ?? '')),
  )
  const lists = await Promise.all(usable.map(({ name }) => offeredModels(harness, name).catch(() => [])))
  const offered = lists.flat()
  if (offered.length === 0) return undefined
  // The present model comes first, so that Enter alone changes nothing.
  return [...new Set([agent.model, ...offered])].map((model) => ({
    label: model,
    detail: model === agent.model ? 'in use' : undefined,
    command: `/model ${model}`,
  }))
}
