/**
 * The rule: refuse a program only for a mistake that is certain, if its line is ever reached.
 *
 * Evidence. TypeScript's diagnostics are not used, only its inference, and only on a rewritten program in which
 * annotations and casts are gone and all that is `any`, mutated or reassigned out of sight is untyped (rewrite.ts).
 * A type that is left is a fact. Of a union, one member that works is enough.
 *
 * Mistakes.
 * - A name that is not declared, assigned or global (names.ts).
 * - A member that `tools`, a value from the SDK or a promise does not have (members.ts).
 * - An argument whose keys, kind or literal the tool rejects (arguments.ts).
 * - A whole result or a promise used as text, a number or an array (coercions.ts).
 *
 * Excuses. Asking whether something exists is no mistake, nor is using it under that question, nor is anything in
 * a branch that the answer rules out (probes.ts). A `try` excuses nothing.
 */
import type { Node } from '@babel/types'
import type { Mistake, Shaped } from '../shape/index.ts'
import { wrongArguments } from './arguments.ts'
import { Changes } from './changes.ts'
import { asyncPredicates, coercions } from './coercions.ts'
import { Evidence, type TypeOf } from './evidence.ts'
import type { Finding } from './finding.ts'
import { missingMembers } from './members.ts'
import { unknownNames } from './names.ts'
import { isDead } from './probes.ts'
import { Rewrite } from './rewrite.ts'
import { isMember } from './syntax.ts'
import { Tree } from './tree.ts'
import { UNKNOWN } from './value.ts'

export interface Refusal extends Mistake {
  signature?: string
}

/** Whether types could show anything that names alone do not. */
export function usesSdk(tree: Tree): boolean {
  return [...tree.free].some((node) => node.name === 'tools' || node.name === 'args' || tree.isCarried(node))
}

/** Without `infer`, only names are judged. */
export function findMistakes(
  shaped: Shaped,
  hasArgs: boolean,
  infer?: (rewrite: Rewrite, likely: Node[]) => TypeOf,
  tree = new Tree(shaped),
): Refusal[] {
  const changes = new Changes(tree)
  const given = [...shaped.imported, ...(hasArgs ? ['args'] : [])]
  const evidence = new Evidence(tree, changes, given, infer?.(new Rewrite(tree, changes), receivers(tree)))
  const tools = [...tree.free].find(({ name }) => name === 'tools')
  const findings = [...unknownNames(evidence, () => (tools ? evidence.typeOf(tools) : UNKNOWN))]
  for (const node of infer ? tree.nodes : []) {
    const found = [missingMembers, wrongArguments, coercions, asyncPredicates].flatMap((find) => [
      ...find(evidence, node),
    ])
    if (found.length > 0 && !isDead(evidence, node)) findings.push(...found)
  }
  return findings.filter(({ at }) => !isDead(evidence, at)).map((finding) => toRefusal(evidence, finding))
}

function receivers(tree: Tree): Node[] {
  const all = tree.nodes.filter(isMember).map(({ object }) => object)
  return all.filter((receiver) => tree.globalPath(receiver)?.startsWith('tools') ?? true)
}

function toRefusal(evidence: Evidence, { at, message, tool }: Finding): Refusal {
  return { line: at.loc?.start.line ?? 1, message, signature: tool && signatureOf(evidence, tool) }
}

function signatureOf(evidence: Evidence, callee: Node): string | undefined {
  const printed = evidence
    .typeOf(callee)
    .find(({ sdk }) => sdk)
    ?.print?.()
  return printed && evidence.tree.text(callee) + printed
}
