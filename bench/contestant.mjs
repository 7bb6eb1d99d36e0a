// One runtime in a process of its own, so that none pays for another's garbage. It times each program that it is sent.
import { resultOf, scratch, timed } from './measure.mjs'
import { tools } from './workloads.mjs'

const functions = Object.fromEntries(tools.map(({ name, run }) => [name, async (args) => run(args)]))

const runtimes = {
  async dsh() {
    const { boot } = await import('../dist/index.js')
    const { cwd, home } = scratch()
    const dsh = await boot({ cwd, home, tools: tools.map((tool) => ({ ...tool, description: '', readOnly: true })) })
    process.on('disconnect', dsh.dispose)
    return (code) => resultOf(dsh, code)
  },
  async TanStack() {
    const { toolDefinition } = await import('@tanstack/ai')
    const { createCodeModeTool } = await import('@tanstack/ai-code-mode')
    const { createNodeIsolateDriver } = await import('@tanstack/ai-isolate-node')
    const { execute } = createCodeModeTool({
      driver: createNodeIsolateDriver(),
      tools: tools.map(({ name, input, output }) =>
        toolDefinition({ name, description: '', inputSchema: input, outputSchema: output }).server(functions[name]),
      ),
    })
    return async (code) => {
      const { result, error } = await execute({ typescriptCode: code.replaceAll('tools.', 'external_') })
      return error ?? result
    }
  },
  async UTCP() {
    // It would print a line for each call.
    console.log = () => {}
    const { CodeModeUtcpClient } = await import('@utcp/code-mode')
    const { addFunctionToUtcpDirectCall } = await import('@utcp/direct-call')
    const direct = (name) => ({ call_template_type: 'direct-call', callable_name: name })
    for (const { name } of tools) addFunctionToUtcpDirectCall(name, (n) => functions[name]({ n }))
    addFunctionToUtcpDirectCall('manual', () => ({
      tools: tools.map(({ name }) => ({ name, description: '', tool_call_template: direct(name) })),
    }))
    const client = await CodeModeUtcpClient.create()
    await client.registerManual({ name: 'tools', ...direct('manual') })
    return async (code) => (await client.callToolChain(code)).result
  },
  async run() {
    const { run } = await import('run')
    const limits = {
      memoryLimitBytes: 2 ** 29,
      maxHostFunctionOutputBytes: 2 ** 26,
      maxBridgeRequests: 10_000,
      maxInFlightBridgeRequests: 10_000,
    }
    return async (source) => (await run({ source, hostFunctions: { tools: functions }, limits })).value
  },
  async upstream() {
    const { Context } = await import('@deepseek-ai/cordis')
    const { WorkerThreadCodeRuntime } = await import('@deepseek-ai/dsh-code-runtime-worker-thread')
    const ctx = new Context()
    await ctx.plugin(WorkerThreadCodeRuntime, {})
    return async (program) => {
      const { value, error } = await ctx.codeRuntime.run({ program, bindings: [{ global: 'tools', functions }] })
      return error ?? value
    }
  },
}

const run = await runtimes[process.argv[2]]()
process.on('message', async (codes) => {
  const values = []
  const { ms } = await timed(async () => {
    for (const code of codes) values.push(await run(code))
  })
  process.send({ ms: ms / codes.length, values })
})
process.send('ready')
