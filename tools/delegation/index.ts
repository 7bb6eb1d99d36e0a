import { definePlugin } from '../../kernel/index.ts'

export default definePlugin({ name: 'subagents', apply() {} })
