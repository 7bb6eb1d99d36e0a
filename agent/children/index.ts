import { definePlugin } from '../../kernel/index.ts'

export default definePlugin({ name: 'child-agents', apply() {} })
