import { definePlugin } from '../../kernel/index.ts'

export default definePlugin({ name: 'external-agents', apply() {} })
