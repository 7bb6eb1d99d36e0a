/** The sandbox refuses in the system's words. These tell the model what such words may mean, and what to do. */
const hints: [RegExp, string][] = [
  [
    /Read-only file system|EROFS|Device or resource busy|could not write config file/,
    'The sandbox may have refused a write. To ask the user, name the folder in escalate.paths (for git init, hooks, or removing a repository or worktree, its .git). Caches can go to /tmp.',
  ],
  [
    /Permission denied|EACCES/,
    "The sandbox hides secret files. Leave them out (git diff -- . ':!.env'), or ask the user by naming the file in escalate.paths.",
  ],
  [
    /Could not resolve|name resolution|Network is unreachable|Failed to connect|Connection refused|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED/,
    "Each sandboxed command or job has its own loopback and no network. Run a server and its client in one command, or ask the user with escalate.network (for a job's server, on both).",
  ],
]

export function hintsFor(stderr: string): string[] {
  const end = stderr.slice(-10_000)
  return hints.filter(([sign]) => sign.test(end)).map(([, hint]) => hint)
}
