import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { distFile } from '../../../base/dist.ts'
import type { PageData } from '../../render/audit-report.ts'
import { plainJson } from '../../render/plain.ts'

const built = (name: string): string => readFileSync(distFile(name), 'utf8')
const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

/** One page that can load nothing, and can run only its own script. */
export function pageHtml(data: PageData): string {
  const script = built('audit-page.js')
  const style = built('audit-page.css')
  const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; base-uri 'none'; form-action 'none'`
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>dsh audit</title>
<style>${style}</style>
</head>
<body>
<noscript>This audit needs JavaScript. It makes no network request.</noscript>
<script type="application/json" id="audit-data">${plainJson(data).replaceAll('<', '\\u003c')}</script>
<script>${script}</script>
</body>
</html>
`
}
