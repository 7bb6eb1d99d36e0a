import { definePlugin } from '../kernel/index.ts'

export default definePlugin({ name: 'search-engines', apply() {} })
