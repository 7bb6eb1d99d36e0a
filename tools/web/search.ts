import { definePlugin } from '../../kernel/index.ts'

export default definePlugin({ name: 'web-search', apply() {} })
