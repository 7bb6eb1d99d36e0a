// Markdown becomes nodes, never HTML, so that text stays text.
import { lexer, type MarkedToken, type Token, type Tokens } from 'marked'
import { type ComponentChild, h, type VNode } from 'preact'
import { plain } from '../../../render/plain.ts'
import { Code } from './program.tsx'

const entities: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", nbsp: '\xa0' }

export function Markdown({ text }: { text: string }): VNode {
  try {
    return <div class="markdown">{nodes(lexer(plain(text)))}</div>
  } catch {
    // Deep enough nesting overflows the lexer's stack.
    return <p class="said">{plain(text)}</p>
  }
}

function nodes(tokens: Token[] = []): ComponentChild[] {
  return (tokens as MarkedToken[]).map(node)
}

function node(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case 'space':
    case 'def':
      return null
    case 'br':
    case 'hr':
      return h(token.type, null)
    case 'strong':
    case 'em':
    case 'del':
    case 'blockquote':
      return h(token.type, null, nodes(token.tokens))
    case 'paragraph':
      return <p>{nodes(token.tokens)}</p>
    case 'heading':
      return h(`h${Math.min(6, token.depth + 1)}`, null, nodes(token.tokens))
    case 'codespan':
      return <code>{token.text}</code>
    case 'code':
      return /^([jt]sx?|json|(java|type)script)$/.test(token.lang ?? '') ? (
        <Code code={token.text} />
      ) : (
        <pre>{token.text}</pre>
      )
    case 'list':
      return token.ordered ? <ol start={token.start || 1}>{nodes(token.items)}</ol> : <ul>{nodes(token.items)}</ul>
    case 'list_item':
      return <li>{[token.task && (token.checked ? '☑ ' : '☐ '), nodes(token.tokens)]}</li>
    case 'table':
      return table(token)
    case 'link':
      return link(token.href, nodes(token.tokens))
    case 'image':
      return link(token.href, `[image: ${token.text || token.href}]`)
    case 'text':
      return token.tokens
        ? nodes(token.tokens)
        : token.text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (whole, name) => entities[name] ?? whole)
    default:
      return token.text
  }
}

function link(href: string, label: ComponentChild): ComponentChild {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return label
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  )
}

function table({ header, rows }: Tokens.Table): VNode {
  const row = (cells: Tokens.TableCell[]): VNode => (
    <tr>
      {cells.map((cell) => h(cell.header ? 'th' : 'td', { style: { textAlign: cell.align } }, nodes(cell.tokens)))}
    </tr>
  )
  return (
    <table>
      <thead>{row(header)}</thead>
      <tbody>{rows.map(row)}</tbody>
    </table>
  )
}
