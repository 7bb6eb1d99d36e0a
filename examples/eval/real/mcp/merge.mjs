import { assertRows, readJsonLines } from '../files.mjs'
import { graphFile, initialGraph } from './graph.mjs'

const inOrder = (items) => items.map((item) => JSON.stringify(item, [...Object.keys(item)].sort())).sort()

export function check() {
  const graph = initialGraph()
  const moved = graph.filter(({ from }) => from === 'team-comet')
  for (const relation of moved) {
    relation.from = 'team-atlas'
    graph.find(({ name }) => name === relation.to).observations.push('Formerly owned by team-comet')
  }
  assertRows(inOrder(readJsonLines(graphFile)), inOrder(graph.filter(({ name }) => name !== 'team-comet')))
}
