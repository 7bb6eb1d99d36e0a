// An issue tracker over stdio. Its issues live in memory. Like most servers, it answers in JSON text with no output
// schema. Each change is appended to the file that its argument names, for a check to read.
import { appendFileSync } from 'node:fs'
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'
import { initialIssues } from './issues.mjs'

const issues = initialIssues()
const number = z.number().int()
const state = z.enum(['open', 'closed'])
const summaryOf = (issue) => ({ ...issue, comments: issue.comments.length })

function find(wanted) {
  const issue = issues.find((one) => one.number === wanted)
  if (!issue) throw new Error(`There is no issue ${wanted}.`)
  return issue
}

function change(entry, fields) {
  const issue = Object.assign(find(entry.number), fields, { updated_at: '2025-06-30' })
  appendFileSync(process.argv[2], `${JSON.stringify(entry)}\n`)
  return summaryOf(issue)
}

function listIssues({ state, labels = [], assignee, query = '', page = 1, per_page = 30 }) {
  const words = query.toLowerCase().split(/\s+/)
  const found = issues.filter(
    (issue) =>
      (!state || issue.state === state) &&
      (!assignee || issue.assignee === assignee) &&
      labels.every((label) => issue.labels.includes(label)) &&
      words.every((word) => `${issue.title} ${issue.body}`.toLowerCase().includes(word)),
  )
  const end = page * per_page
  const shown = found.slice(end - per_page, end).map(summaryOf)
  return { total_count: found.length, next_page: end < found.length ? page + 1 : null, issues: shown }
}

const tools = {
  list_issues: {
    description:
      'List issues, a page at a time. All filters must match. Returns { total_count, next_page, issues }, where an issue has number, title, state, labels, assignee, created_at, updated_at, body and a count of comments.',
    input: {
      state: state.optional(),
      labels: z.array(z.string()).optional(),
      assignee: z.string().optional(),
      query: z.string().optional().describe('Words in the title or body'),
      page: number.min(1).optional(),
      per_page: number.min(1).max(50).optional().describe('30 by default, 50 at most'),
    },
    run: listIssues,
  },
  get_issue: { description: 'Get one issue with its comments.', input: { number }, run: (args) => find(args.number) },
  update_issue: {
    description: 'Change the given fields of an issue. Labels replace the old ones.',
    input: { number, state: state.optional(), assignee: z.string().optional(), labels: z.array(z.string()).optional() },
    run: (args) => change(args, args),
  },
  add_comment: {
    description: 'Add a comment to an issue.',
    input: { number, body: z.string() },
    run: (args) => change(args, { comments: [...find(args.number).comments, { author: 'you', body: args.body }] }),
  },
}

serveStdio(() => {
  const server = new McpServer({ name: 'tracker', version: '1.0.0' })
  for (const [name, { description, input, run }] of Object.entries(tools)) {
    const annotations = { readOnlyHint: /^(list|get)_/.test(name) }
    server.registerTool(name, { description, inputSchema: z.object(input), annotations }, (args) => ({
      content: [{ type: 'text', text: JSON.stringify(run(args)) }],
    }))
  }
  return server
})
