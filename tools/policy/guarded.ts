import { basename, join } from 'node:path'
import { displayPath, expandHome, isInside } from '../../base/paths.ts'
import { projectRoot } from '../../base/projects.ts'
import { statIfReachable } from '../../base/stat.ts'
import { DshError } from '../../kernel/index.ts'
import type { Environment } from '../../seams/environment.ts'
import type { FileSystem } from '../../seams/fs.ts'
import { crowdedFolders } from './crowded-folders.ts'
import { outerGitFolder } from './git-folders.ts'
import { runsOnHost, SecretFiles } from './paths.ts'
import { ordinaryBeside, pathMatches, type Rule, restricting, toolMatches } from './rules.ts'
import { gitControls, linksIn, Survey } from './survey.ts'

/** On a remote nothing is surveyed. These are followed, in case they are links. */
const remoteControls = ['.dsh', '.mcp.json', '.git/hooks', '.git/config']

/** Finding the protected places costs more than a write, so the writes of one program share a look for this long. */
const recentMs = 100

/** Which files are secret and which are protected, the same for file tools, search and the shell. */
export class GuardedFiles {
  /** Open beside the workspace, and guarded as it is. */
  readonly addedFolders: string[]
  readonly #fs: FileSystem
  readonly #home: string
  readonly #remote: boolean
  /** The folders whose `.dsh/` and `.mcp.json` apply here, or would once they were trusted. */
  readonly #projects: string[]
  /** Rules and secret names hold from here down, also when the workspace is a subfolder. */
  readonly #top: string
  readonly #secrets: SecretFiles
  readonly #denied: Rule[]
  readonly #surveys: Survey[]
  /** What other plugins need protected. */
  readonly #added: () => string[]
  #recentPlaces: { places: Promise<string[]>; untilMs: number } | undefined

  constructor(fs: FileSystem, environment: Environment, secrets: string[], deny: Rule[], added: () => string[]) {
    const { cwd, home, remote, projects } = environment
    const local = !remote && fs.root === cwd
    this.addedFolders = environment.addedFolders ?? []
    this.#projects = [...(local ? projects.map(({ folder }) => folder) : [fs.root]), ...this.addedFolders]
    this.#top = local ? projectRoot(environment) : fs.root
    this.#added = added
    this.#fs = fs
    this.#home = home
    this.#remote = remote !== undefined
    const patterns = secrets.map((pattern) => expandHome(pattern, fs.home))
    this.#secrets = new SecretFiles(remote ? [...patterns, join(fs.home, '.dsh-code')] : patterns, this.#top)
    this.#denied = deny.filter(({ path }) => path)
    const notable = (path: string): boolean =>
      runsOnHost(basename(path)) || this.#secrets.has(path) || this.#denied.some((rule) => this.#names(rule, path))
    this.#surveys = [this.#top, ...this.addedFolders].map((folder) => new Survey(folder, notable))
    const unfit = this.addedFolders.find(
      (folder) => runsOnHost(folder) || [home, ...this.#secrets.places].some((place) => isInside(place, folder)),
    )
    if (unfit) throw new DshError('usage', `${unfit} is secret or protected, so it cannot be added as a folder.`)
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
    const binds = ({ tool }: Rule): boolean => !tool || tools.some((name) => toolMatches(tool, name, 'deny'))
    return this.#denied.some((rule) => binds(rule) && this.#names(rule, path))
  }

  async isProtected(path: string): Promise<boolean> {
    if (runsOnHost(displayPath(this.#fs.root, path)) || isInside(this.#home, path)) return true
    if (!this.#recentPlaces || performance.now() > this.#recentPlaces.untilMs)
      this.#recentPlaces = { places: this.#protectedPlaces(), untilMs: performance.now() + recentMs }
    return (await this.#recentPlaces.places).some((place) => isInside(place, path))
  }

  /** Call this after anything but an ordinary read or write, since that may have changed what is protected. */
  lookAgain(): void {
    this.#recentPlaces = undefined
  }

  /** What a confined command may not read, and what it may not change. */
  survey(): { hidden: string[]; protected: string[]; crowded: string[] } {
    const found = [...new Set(this.#surveys.flatMap((survey) => survey.find()))]
    const isSurveyed = (path: string): boolean => [this.#top, ...this.addedFolders].some((top) => isInside(top, path))
    const secret = (path: string): boolean => this.#secrets.has(path) && statIfReachable(path)?.isDirectory() === false
    const toHide = found.filter((path) => secret(path) || this.isDenied(path, ['read', 'bash']))
    const crowded = crowdedFolders(toHide, this.#fs.root)
    const isExposed = (path: string): boolean => !crowded.some((folder) => isInside(folder, path))
    const hidden = [...toHide.filter(isExposed), ...crowded]
    const inside = found.filter((path) => isSurveyed(path) && isExposed(path))
    return {
      crowded,
      hidden: [this.#home, ...this.#secrets.places, ...hidden],
      protected: [
        this.#home,
        ...this.#controls(inside),
        ...inside.filter((path) => this.isDenied(path, ['write', 'edit'])),
        // What is hidden for its place would show once its folder was renamed.
        ...hidden.filter((path) => isSurveyed(path) && !this.#secrets.has(join(this.#fs.root, basename(path)))),
      ],
    }
  }

  /** The repository's git folder, if commands may write it although it lies outside the workspace. */
  outerGitFolders(): string[] {
    const folder = this.#remote ? undefined : outerGitFolder(this.#fs.root)
    return folder ? [folder] : []
  }

  #protectedPlaces(): Promise<string[]> {
    const controls = this.#remote ? remoteControls.map((name) => join(this.#fs.root, name)) : this.#controls([])
    return Promise.all(controls.map((place) => this.#fs.realPath(place).catch(() => place)))
  }

  #controls(found: string[]): string[] {
    const inProjects = (...names: string[]): string[] =>
      this.#projects.flatMap((folder) => names.map((name) => join(folder, name)))
    const named = new Set([
      ...inProjects('.dsh', '.mcp.json', '.git'),
      ...found.filter((path) => runsOnHost(basename(path))),
    ])
    const places = [...named].flatMap((path) => (basename(path) === '.git' ? gitControls(path) : [path]))
    // A placeholder inside a missing .dsh would keep that from being removed.
    const covered = [this.#home, ...inProjects('.dsh')]
    const added = this.#added().filter((path) => !covered.some((folder) => isInside(folder, path)))
    const controls = [...places, ...this.outerGitFolders().flatMap((folder) => gitControls(folder))]
    const hooks = controls.filter((path) => basename(path) === 'hooks')
    return [...controls, ...added, ...linksIn([...new Set([...hooks, ...inProjects('.dsh', '.dsh/tools')])])]
  }

  #names(rule: Rule, path: string): boolean {
    const { root } = this.#fs
    return pathMatches(rule, { root, paths: [displayPath(root, path)], real: path }, restricting)
  }
}
