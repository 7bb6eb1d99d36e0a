import { calcTotal } from './total.js'

export function receipt(items) {
  const lines = items.map(({ name, quantity }) => `${quantity} x ${name}`)
  return [...lines, `Total: ${calcTotal(items)}`].join('\n')
}
