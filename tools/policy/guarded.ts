import { basename, join } from 'node:path'
import type { Environment } from '../../seams/environment.ts'
import { displayPath, expandHome, type FileSystem, isInside } from '../../seams/fs.ts'
import { runsOnHost, SecretFiles } from './paths.ts'
import { ordinaryBeside, pathMatches, type Rule } from './rules.ts'
import { gitControls, linkTargets, reach, Survey } from './survey.ts'

/** On a remote nothing is surveyed. These are followed, in case they are links. */
const remoteControls = ['.dsh', '.mcp.json', '.git/hooks', '.git/config']

/** Which files are secret and which are protected, the same for file tools, search and the shell. */
export class GuardedFiles {
  readonly #fs: FileSystem
  readonly #home: string
  readonly #remote: boolean
  readonly #secrets: SecretFiles
  readonly #denied: Rule[]
  readonly #survey: Survey
  /** What other plugins need protected. */
  readonly #added: () => string[]

  constructor(fs: FileSystem, { home, remote }: Environment, secrets: string[], deny: Rule[], added: () => string[]) {
    this.#added = added
    this.#fs = fs
    this.#home = home
    this.#remote = remote !== undefined
    const patterns = secrets.map((pattern) => expandHome(pattern, fs.home))
    this.#secrets = new SecretFiles(remote ? [...patterns, join(fs.home, '.dsh-code')] : patterns, fs.root)
    this.#denied = deny.filter(({ path }) => path)
    const notable = (path: string): boolean =>
      runsOnHost(basename(path)) || this.#secrets.has(path) || this.#denied.some((rule) => this.#names(rule, path))
    this.#survey = new Survey(fs.root, notable)
  }

  isSecret(path: string): boolean {
    if ([this.#home, ...this.#secrets.places].some((place) => isInside(place, path))) return true
    // A local `.pem` file is opened to see if it is only a certificate. A remote one is judged by its name alone.
    return this.#secrets.has(this.#remote ? path.replace(/\.pem$/, '.PEM') : path)
  }

  /** Whether it is secret although an ordinary file beside it would not be. */
  isSecretByName(path: string): boolean {
    return this.isSecret(path) && !this.isSecret(ordinaryBeside(path))
  }

  /** Whether a deny rule forbids one of these tools the file. */
  isDenied(path: string, tools: string[]): boolean {
    return this.#denied.some((rule) => (!rule.tool || tools.includes(rule.tool)) && this.#names(rule, path))
  }

  async isProtected(path: string): Promise<boolean> {
    if (runsOnHost(displayPath(this.#fs.root, path)) || isInside(this.#home, path)) return true
    const controls = this.#remote ? remoteControls.map((name) => join(this.#fs.root, name)) : this.#controls([])
    const places = await Promise.all(controls.map((place) => this.#fs.realPath(place).catch(() => place)))
    return places.some((place) => isInside(place, path))
  }

  /** What a confined command may not read, and what it may not change. */
  survey(): { hidden: string[]; protected: string[] } {
    const found = this.#survey.find()
    const secret = (path: string): boolean => this.#secrets.has(path) && reach(path)?.isDirectory() === false
    const hides = (path: string): boolean => secret(path) || this.isDenied(path, ['read', 'bash'])
    const inside = found.filter((path) => isInside(this.#fs.root, path))
    return {
      hidden: [this.#home, ...this.#secrets.places, ...found.filter(hides)],
      protected: [
        this.#home,
        ...this.#controls(inside),
        ...inside.filter((path) => this.isDenied(path, ['write', 'edit'])),
        // What is hidden for its place would show once its folder was renamed.
        ...inside.filter((path) => hides(path) && !this.#secrets.has(join(this.#fs.root, basename(path)))),
      ],
    }
  }

  #controls(found: string[]): string[] {
    const { root } = this.#fs
    const named = new Set([
      ...['.dsh', '.mcp.json', '.git'].map((name) => join(root, name)),
      ...found.filter((path) => runsOnHost(basename(path))),
    ])
    const places = [...named].flatMap((path) => (basename(path) === '.git' ? gitControls(path) : [path]))
    // A placeholder inside a missing .dsh would keep that from being removed.
    const added = this.#added().filter((path) => !isInside(this.#home, path) && !isInside(join(root, '.dsh'), path))
    return [...places, ...added, ...linkTargets(['.git/hooks', '.dsh', '.dsh/tools'].map((name) => join(root, name)))]
  }

  #names({ path: pattern = '' }: Rule, path: string): boolean {
    return pathMatches(pattern, { paths: [displayPath(this.#fs.root, path)], real: path })
  }
}
