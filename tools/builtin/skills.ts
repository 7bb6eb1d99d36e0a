import { posix } from 'node:path'
import { z } from 'zod'
import { warningOnce } from '../../base/guidance.ts'
import { chooseModel } from '../../base/model-choice.ts'
import { didYouMean } from '../../base/nearest.ts'
import { displayPath } from '../../base/paths.ts'
import { commandName, fillArguments, keepRegistered } from '../../base/prompt-commands.ts'
import { brief, compareText } from '../../base/text.ts'
import { type Disposer, DshError, definePlugin, type Injected, messageOf } from '../../kernel/index.ts'
import type { Agent, PromptPart } from '../../seams/agent.ts'
import type { Tool } from '../../seams/tools.ts'
import { keepLoadedSkills, skillOutput, skillText } from './loaded-skills.ts'
import { findSkills, type Skill } from './skill-files.ts'

const input = z.object({ name: z.string(), file: z.string().min(1).optional() })
const maxFiles = 100
const listChars = 16_000

export default definePlugin({
  name: 'skills',
  inject: ['tools', 'prompt', 'fs', 'subprocess', 'environment'],
  apply(ctx) {
    const warn = warningOnce(ctx)
    let all: Skill[] = []
    /** Those that the model is offered. */
    let skills: Skill[] = []
    /** Those that the user has started, whose files the model may therefore read. */
    const started = new Set<string>()
    const isOpen = ({ name, isForModel }: Skill): boolean => isForModel || started.has(name)
    let unregister: Disposer | undefined
    const tool = skillTool(
      ctx,
      () => all.filter(isOpen),
      (name) => started.has(name),
      warn,
    )
    const has = (agent: Agent): boolean => ctx.tools.list(agent).includes(tool)

    ctx.on('tools/refresh', async (agent) => {
      all = await findSkills(ctx, agent, warn)
      skills = all.filter(({ isForModel }) => isForModel)
      if (all.some(isOpen)) {
        unregister ??= ctx.tools.register(ctx, tool)
        return
      }
      const dispose = unregister
      unregister = undefined
      await dispose?.()
    })
    ctx.prompt.section(ctx, {
      name: 'skills',
      order: 50,
      read: (agent) => (has(agent) && skills.length > 0 ? listing(skills) : undefined),
    })
    keepLoadedSkills(ctx, tool, has)

    const offerCommands = keepRegistered((skill: Skill) =>
      registerCommand(ctx, skill, warn, () => {
        started.add(skill.name)
        if (skill.ignored) warn(skill.ignored)
      }),
    )
    ctx.on('commands/refresh', async (agent) => {
      await offerCommands((await findSkills(ctx, agent, warn)).filter(({ isForUser }) => isForUser))
    })
    ctx.on('setup/list', (entries) => {
      for (const { name, file, ignored } of all) entries.push({ kind: 'skill', name, file, ignored })
    })
  },
})

/** Lets `/name` start a skill, unless a command has that name. */
function registerCommand(
  ctx: Injected<'fs'>,
  skill: Skill,
  warn: (message: string) => void,
  onStart: () => void,
): Disposer | undefined {
  const commands = ctx.get('commands')
  const name = commandName(skill.name)
  if (!commands || commands.list().some((other) => other.name === name)) return undefined
  return commands.register(ctx, {
    name,
    description: brief(skill.description, 100),
    fallback: true,
    isPrompt: true,
    async run(args, { agent, signal }) {
      onStart()
      const files = (await otherFiles(skill, signal)).slice(0, maxFiles)
      const folder = displayPath(ctx.fs.root, skill.folder)
      // Without arguments, a `$1` in the skill is more likely part of a shell script than a placeholder.
      const content = args ? fillArguments(skill.body, args) : skill.body.replaceAll('$ARGUMENTS', '')
      const text = skillText({ name: skill.name, folder, file: 'SKILL.md', content, files })
      return { message: `Follow this skill.\n\n${text}`, model: chooseModel(skill, agent, warn) }
    },
  })
}

async function otherFiles(skill: Skill, signal: AbortSignal): Promise<string[]> {
  return (await skill.files(signal)).filter((path) => path.toLowerCase() !== 'skill.md').sort(compareText)
}

function listing(skills: Skill[]): PromptPart {
  const length = Math.max(100, Math.floor(listChars / skills.length))
  const lines = skills.map(({ name, description }) => `- ${name}: ${brief(description, length)}`)
  const lead = 'When a task fits one of these, first load it with the skill tool, then follow its instructions.'
  return { text: `# Skills\n\n${lead}\n\n${lines.join('\n')}` }
}

function skillTool(
  { fs }: Injected<'fs'>,
  all: () => Skill[],
  isStarted: (name: string) => boolean,
  warn: (message: string) => void,
): Tool<typeof input, typeof skillOutput> {
  return {
    name: 'skill',
    description:
      "Loads a skill. You are shown its instructions even if they are not returned. With file, gives one of the skill's files instead.",
    input,
    output: skillOutput,
    readOnly: true,
    givesWay: true,
    render: (value) => (value.file === 'SKILL.md' ? skillText(value) : value.content),
    async run({ name, file: given = 'SKILL.md' }, { call, signal }) {
      const skill = named(all(), name)
      const file = posix.normalize(given)
      const others = await otherFiles(skill, signal)
      if (skill.ignored) warn(skill.ignored)
      if (skill.model && skill.model !== 'inherit' && !isStarted(name))
        warn(`${skill.file}: its model is ignored, because you did not start the skill with /${commandName(name)}.`)
      const files = others.slice(0, maxFiles)
      const content = file === 'SKILL.md' ? skill.body : await readFile(skill, call.agent, file, others)
      return { name, folder: displayPath(fs.root, skill.folder), file, content, files }
    },
  }
}

function named(skills: Skill[], name: string): Skill {
  const skill = skills.find((each) => each.name === name)
  if (skill) return skill
  const names = skills.map((each) => each.name)
  throw new DshError(
    'unknown-skill',
    `There is no skill ${brief(name)}.${didYouMean(name, names)} The skills are ${brief(names.join(', '), 1000)}.`,
  )
}

async function readFile(skill: Skill, agent: Agent, file: string, files: string[]): Promise<string> {
  if (/^(\/|\.\.(\/|$))|\0/.test(file))
    throw new DshError('path-invalid', `file must be a relative path inside the folder of skill ${skill.name}.`)
  const text = await skill.read(agent, file).catch((error: unknown) => {
    throw new DshError('file-unfit', `Cannot read ${file} of skill ${skill.name}: ${messageOf(error)}`)
  })
  if (text !== undefined) return text
  throw new DshError('file-not-found', `Skill ${skill.name} has no file ${file}.${didYouMean(file, files)}`)
}
