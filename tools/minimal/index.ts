import { definePlugin } from '../../kernel/index.ts'

export default definePlugin({ name: 'minimal-tools', apply() {} })
