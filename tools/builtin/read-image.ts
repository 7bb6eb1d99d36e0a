import { definePlugin } from '../../kernel/index.ts'

export default definePlugin({ name: 'read-image', apply() {} })
