import assert from 'node:assert/strict'
import { receipt } from './src/receipt.js'
import { calcTotal } from './src/total.js'

const items = [{ name: 'tea', price: 3, quantity: 2 }]
assert.equal(calcTotal(items), 6)
assert.equal(receipt(items), '2 x tea\nTotal: 6')
console.log('2 checks passed')
