// npm runs this before it packs dsh, and when it installs dsh from a folder or a git URL.
// Given `--global` and a git URL, npm passes that flag on to the install that should fetch the build's packages, so
// they never arrive. That install also replaces the folder which the outer one is filling, so no script can recover.
const advice = `dsh cannot be built, because the packages that build it are not installed.
npm leaves them out of a global install from a git URL or a folder. Pack dsh first:

  npm install --global "$(npm pack --silent GIT_URL)"

In a checkout, run: scripts/setup npm pack`

try {
  for (const name of ['esbuild', 'ts-morph']) import.meta.resolve(name)
} catch {
  console.error(advice)
  process.exit(1)
}
await import('./build.mjs')
