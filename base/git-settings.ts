// Which settings of a repository a sandboxed command may save. This is a list of what is known to be harmless: none of
// them names a program, a file to load or a folder. Every other setting needs the user's approval.

// `core.filemode` is left out, because `git init` tests the draft's link for it and wrongly finds it false.
const plainKeys = [
  /^(user|author|committer)\.(name|email)$/,
  /^branch\..+\.(merge|rebase|description)$/,
  /^branch\.(autosetupmerge|autosetuprebase|sort)$/,
  /^remote\..+\.(fetch|tagopt|prune)$/,
  /^core\.(autocrlf|eol|safecrlf|quotepath|whitespace|abbrev)$/,
  /^(pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune|merge\.(ff|conflictstyle))$/,
  /^(rebase\.(autostash|autosquash)|rerere\.enabled|(commit|tag)\.gpgsign|init\.defaultbranch)$/,
  /^(advice|color)\./,
]

const urlKey = /^remote\..+\.(url|pushurl)$/
const remoteKey = /^(branch\..+\.(remote|pushremote)|remote\.pushdefault)$/

/** A push to a folder runs that folder's hooks, and `NAME::` runs a helper, so neither counts. */
export function isNetworkUrl(url: string): boolean {
  return /^((https?|ssh|git):\/\/\w[\w.@:-]*\/|\w[\w.-]*@\w[\w.-]*:(?!:))[\w.~/%+@-]*$/.test(url)
}

/** Whether some value of this key can be saved. `key` is spelled as `git config --list` prints it. */
export function isEverydayKey(key: string): boolean {
  return [...plainKeys, urlKey, remoteKey].some((pattern) => pattern.test(key))
}

/** `known` has the names of the repository's remotes, and the URLs that it has already. */
export function isEverydaySetting(key: string, value: string, known: { remotes: string[]; urls: string[] }): boolean {
  if (urlKey.test(key)) return isNetworkUrl(value) || known.urls.includes(value)
  // git takes a name that is not a remote's for a folder.
  if (remoteKey.test(key)) return value === '.' || known.remotes.includes(value) || isNetworkUrl(value)
  return isEverydayKey(key)
}
