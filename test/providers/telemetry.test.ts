import { json } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { serve } from '../support/chat-server.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

type Span = { name: string; spanId: string; parentSpanId?: string; status: { code: number } }

const configured = (config: object) =>
  place({ 'a.txt': 'marker-file', '../home/config.yaml': JSON.stringify({ telemetry: { config } }) })

async function exported(content: boolean) {
  const spans: Span[] = []
  const endpoint = await serve(async (request, response) => {
    const body = (await json(request)) as { resourceSpans: [{ scopeSpans: [{ spans: Span[] }] }] }
    if (request.url === '/v1/traces') spans.push(...body.resourceSpans[0].scopeSpans[0].spans)
    response.end('{}')
  })
  const code = `await tools.read({ file_path: 'a.txt' }); await tools.subagent({ prompt: 'marker-child' })
    await tools.read({ file_path: 'marker-missing' })`
  const script = [{ code }, 'child', 'marker-answer']
  const dsh = await open(configured({ endpoint, content }), { script })
  await dsh.agent.followup('marker-task')
  await dsh.close()
  return spans
}

test('spans nest, subagents under their call, are flushed on exit, and hold no content', async () => {
  const spans = await exported(false)
  const path = (span?: Span): string =>
    span ? `${path(spans.find(({ spanId }) => spanId === span.parentSpanId))}/${span.name}` : ''
  const program = '/turn/step/call run_code/program'
  expect(spans.map(path).sort()).toEqual([
    '/turn',
    '/turn/step',
    '/turn/step',
    '/turn/step/call run_code',
    program,
    `${program}/call read`,
    `${program}/call read`,
    `${program}/call subagent`,
    `${program}/call subagent/turn`,
    `${program}/call subagent/turn/step`,
  ])
  expect(spans.filter(({ status }) => status.code === 2).map(({ name }) => name)).toEqual(['call read', 'program'])
  expect(JSON.stringify(spans)).not.toContain('marker')
})

test('content is exported when asked for', async () => {
  const text = JSON.stringify(await exported(true))
  for (const part of ['task', 'file', 'missing', 'child', 'answer']) expect(text).toContain(`marker-${part}`)
})

test('a collector that never answers costs a warning and nothing else', async () => {
  const dsh = await open(configured({ endpoint: await serve(() => {}), timeoutMs: 50 }), { script: ['Done.'] })
  expect(await dsh.agent.followup('Go.')).toMatchObject({ reason: 'done', text: 'Done.' })
  await dsh.close()
  expect(dsh.warnings).toEqual([expect.stringContaining('Telemetry did not reach 127.0.0.1')])
})
