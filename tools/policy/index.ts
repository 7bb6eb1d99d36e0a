import { z } from 'zod'
import { isRunCode } from '../../base/calls.ts'
import { absolutePath, expandHome } from '../../base/paths.ts'
import { definePlugin } from '../../kernel/index.ts'
import type { Mode } from '../../seams/agent.ts'
import { CallPolicy } from './call-policy.ts'
import { confineShells } from './confine.ts'
import { judgements } from './denial-advice.ts'
import { withGitEscalation } from './git-escalation.ts'
import { GuardedFiles } from './guarded.ts'
import { NetworkPolicy } from './network.ts'
import { defaultSecrets } from './paths.ts'
import { allowsPath, type Rule, ruleList } from './rules.ts'
import { reportUnmatchedRules } from './unmatched.ts'

const explanations: Record<Mode, string> = {
  'read-only': 'Nothing can be written. The shell runs in a sandbox, and asks the user for each host.',
  'workspace-write':
    'You may change files in the workspace. The shell runs in a sandbox: it writes only there and to a /tmp that the user cannot see, and asks the user for each host. Paths outside the workspace, secret files, .dsh/, .mcp.json, git hooks and git settings that run programs need the approval of the user. Do not work around a denial.',
  'full-access': 'There is no sandbox, so take care.',
}

export default definePlugin({
  name: 'policy',
  inject: ['fs', 'environment', 'prompt'],
  config: z.strictObject({
    allow: ruleList,
    ask: ruleList,
    deny: ruleList,
    /** Folders that are open beside the workspace. They are read once, at the start, into the environment. */
    addDirs: z.array(z.string().min(1)).default([]),
    /** Added to the default patterns. */
    secrets: z.array(z.string().min(1)).default([]),
  }),
  apply(ctx, { secrets, allow, ask, deny }) {
    // The home is that of the machine where the files are.
    const placed = (list: Rule[]): Rule[] =>
      list.map((rule) => ({
        ...rule,
        ...(rule.path && { path: expandHome(rule.path, ctx.fs.home) }),
        ...(rule.from && { from: absolutePath(ctx.fs.root, expandHome(rule.from, ctx.fs.home)) }),
      }))
    const rules = { allow: placed(allow), ask: placed(ask), deny: placed(deny) }
    const added = (paths: string[] = []): string[] => {
      ctx.emit('files/protected', paths)
      return paths
    }
    const files = new GuardedFiles(ctx.fs, ctx.environment, [...defaultSecrets, ...secrets], rules.deny, added)
    const callPolicy = new CallPolicy(ctx, rules, files)
    confineShells(ctx, files, new NetworkPolicy(ctx, rules))
    reportUnmatchedRules(ctx, rules)

    // First in the chain, so that it judges the arguments as every other listener has left them.
    ctx.on(
      'tools/pre-execute',
      async (call, next) => {
        const others = await next()
        if (others.kind === 'deny' || isRunCode(call.tool)) return others
        const args = (await withGitEscalation(ctx, call, others.args ?? call.args)) ?? others.args
        const own = await callPolicy.decide(call, args ?? call.args)
        if (own.kind === 'ask' || others.kind === 'ask')
          judgements.set(call, {
            isAskedByHook: others.kind === 'ask',
            async wouldAllow({ allow, withoutAskRules }) {
              const changed = {
                ...rules,
                allow: [...rules.allow, ...placed(allow)],
                ask: withoutAskRules ? [] : rules.ask,
              }
              return (await new CallPolicy(ctx, changed, files).decide(call, call.args)).kind === 'allow'
            },
          })
        // Kept hosts must not answer for a call that a hook wants asked about too.
        if (own.by === 'escalation' && others.kind === 'ask') own.by = others.by
        return { ...(own.kind === 'allow' && others.kind !== 'allow' ? others : own), args }
      },
      { first: true },
    )

    ctx.on('tools/result', ({ tool, parent, decision }) => {
      const isOrdinary = tool.readOnly || (tool.logsItsWrite && decision?.by?.startsWith('mode '))
      if (!parent || !isOrdinary) files.lookAgain()
    })

    ctx.on('fs/hidden', ({ tool, mode }, path) => {
      const secret = mode !== 'full-access' && files.isSecret(path)
      return secret || files.isDenied(path, ['read', tool]) || undefined
    })

    ctx.on('fs/opened', (tool, path) => allowsPath(rules, tool, ctx.fs.root, path) || undefined)

    ctx.prompt.section(ctx, {
      name: 'mode',
      order: 80,
      read({ mode }) {
        if (ctx.environment.hidesWorkspace)
          return mode === 'read-only'
            ? { text: 'The mode is read-only: tools that change something are denied.' }
            : undefined
        const unconfined =
          mode !== 'full-access' && !ctx.get('sandbox')
            ? ' Here there is no sandbox, so each command needs approval.'
            : ''
        const folders = files.addedFolders.join(', ')
        const opened = folders && ` These folders are open to you as the workspace is, by absolute path: ${folders}.`
        return { text: `The mode is ${mode}. ${explanations[mode]}${unconfined}${opened}` }
      },
    })
  },
})
