/** The sandbox refuses in the system's words. These tell the model what such words may mean, and what to do. */
const hints: [RegExp, string][] = [
  [
    /Read-only file system|EROFS|Device or resource busy|could not write config file/,
    'The sandbox may have refused a write. To ask the user, name the folder in escalate.paths (for git init, hooks, or removing a repository or worktree, its .git).',
  ],
  [
    /Permission denied|EACCES/,
    "The sandbox hides secret files. Leave them out (git diff -- . ':!.env'), or ask the user by naming the file in escalate.paths.",
  ],
  [
    /Could not resolve|name resolution|Network is unreachable|Failed to connect|Connection refused|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED/,
    "In the sandbox, localhost is this session's own, and other hosts are reached only through $HTTPS_PROXY. For the user's localhost, or a program that ignores the proxy (ssh), ask with escalate.network.",
  ],
]

export function hintsFor(stderr: string): string[] {
  const end = stderr.slice(-10_000)
  return hints.filter(([sign]) => sign.test(end)).map(([, hint]) => hint)
}
