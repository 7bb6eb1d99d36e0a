# Makes the current folder a git repository of one published package: sh package.sh NAME [SED_SCRIPT FILE]
# The sed script plants a bug before the first commit. The packages are installed once, into the cache.
set -eu
packages='minimist@1.2.5 qs@6.11.0 fastq@1.17.1 fast-uri@3.0.6 tape@5.7.5 ajv@8.16.0 uri-js@4.4.1
  for-each@0.3.3 has-symbols@1.0.3 iconv-lite@0.5.2 object-inspect@1.12.3 safer-buffer@2.1.2'
installed="$DSH_CACHE/packages-$(echo "$packages" | cksum | cut -d' ' -f1)"

if [ ! -d "$installed" ]; then
  mkdir -p "$DSH_CACHE"
  pending=$(mktemp -d "$DSH_CACHE/pending-XXXXXX")
  trap 'rm -rf "$pending"' EXIT
  # The date pins what these packages depend on.
  npm install --prefix "$pending" --before 2025-06-01 --install-strategy hoisted --legacy-peer-deps \
    --ignore-scripts --no-audit --no-fund --loglevel error $packages
  # Runs that start together all install. A rename cannot replace a full folder, so the first one wins.
  node -e 'try { fs.renameSync(...process.argv.slice(1)) } catch {}' "$pending" "$installed"
fi

cp -R "$installed/node_modules/$1/." .
cp -R "$installed/node_modules" .
rm -rf "node_modules/$1"
# The package's own scripts also run linters and coverage tools, which are not installed.
node -e '
  const manifest = JSON.parse(fs.readFileSync("package.json", "utf8"))
  manifest.scripts = { test: "tape test/*.js" }
  fs.writeFileSync("package.json", JSON.stringify(manifest, null, 2) + "\n")'
if [ $# -gt 1 ]; then
  sed "$2" "$3" > planted
  if cmp -s planted "$3"; then echo "The bug was not planted in $3." >&2; exit 1; fi
  mv planted "$3"
fi
echo node_modules > .gitignore

export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE=2025-06-01T00:00:00Z GIT_COMMITTER_DATE=2025-06-01T00:00:00Z
git init -q -b main
git add -A
git -c user.name=Maintainer -c user.email=maintainer@example.com commit -qm "Import $1"
mkdir "$DSH_STATE/original"
git archive HEAD | tar -x -C "$DSH_STATE/original"
