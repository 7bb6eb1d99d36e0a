import type { Node } from '@babel/types'

export const startOf = (node: Node): number => node.start as number
export const endOf = (node: Node): number => node.end as number

const isNode = (value: unknown): value is Node => typeof (value as Node | null)?.type === 'string'

function childrenOf(node: Node): Node[] {
  const children: Node[] = []
  for (const value of Object.values(node)) {
    if (isNode(value)) children.push(value)
    else if (Array.isArray(value)) for (const item of value) if (isNode(item)) children.push(item)
  }
  return children
}

/** Visits parents before their children, without recursion. Returning false skips a node's children. */
export function walk(root: Node, visit: (node: Node, parent: Node | undefined) => unknown): void {
  const stack: [Node, Node | undefined][] = [[root, undefined]]
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [node, parent] = next
    if (visit(node, parent) !== false) for (const child of childrenOf(node).reverse()) stack.push([child, node])
  }
}

/** Whether an identifier is the name of a property or a label, rather than of a variable. */
export function isKey(node: Node, parent: Node | undefined): boolean {
  if (!parent) return false
  if (parent.type === 'PrivateName' || parent.type === 'MetaProperty') return true
  if ('label' in parent) return parent.label === node
  if ('computed' in parent && parent.computed) return false
  return ('property' in parent && parent.property === node) || ('key' in parent && parent.key === node)
}
