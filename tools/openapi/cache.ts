import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { writePrivate } from '../../base/atomic-write.ts'
import { throwImportFailure } from '../../base/install.ts'
import { parseJson } from '../../base/json.ts'
import type { Catalog } from './catalog.ts'
import type { Sources } from './sources.ts'

/** Raise it when the same document would give another catalog. */
const layoutVersion = 3

interface Entry {
  /** By the URL of each part. */
  digests: Record<string, string>
  catalog: Catalog
}

/** A document is parsed only if it, or one of its parts, differs from what the kept catalog was built from. */
export async function loadCatalog(sources: Sources, home: string): Promise<Catalog> {
  const file = fileOf(sources, home)
  const kept = await readEntry(file)
  if (kept?.digests && (await isCurrent(kept, sources))) return kept.catalog
  const { buildCatalog } = await import('./operations.ts').catch(throwImportFailure)
  const entry: Entry = { catalog: await buildCatalog(sources), digests: {} }
  for (const url of sources.urls) entry.digests[url] = await sources.digest(url)
  try {
    writePrivate(file, JSON.stringify(entry))
  } catch {
    // Without the cache, the next start parses the document again.
  }
  return entry.catalog
}

async function isCurrent({ digests }: Entry, sources: Sources): Promise<boolean> {
  for (const [url, digest] of Object.entries(digests)) if ((await sources.digest(url)) !== digest) return false
  return true
}

/** Throws if the document itself is faulty. It reads no other part, so it needs no policy. */
export async function checkDocument(sources: Sources, home: string): Promise<void> {
  const kept = await readEntry(fileOf(sources, home))
  if (kept?.digests?.[sources.root] === (await sources.digest(sources.root))) return
  const { parseRoot } = await import('./document.ts').catch(throwImportFailure)
  await parseRoot(sources)
}

function fileOf({ root }: Sources, home: string): string {
  const key = createHash('sha256').update(`${layoutVersion} ${root}`).digest('hex')
  return join(home, 'cache', 'openapi', `${key}.json`)
}

async function readEntry(file: string): Promise<Entry | undefined> {
  return parseJson(await readFile(file, 'utf8').catch(() => '')) as Entry | undefined
}
