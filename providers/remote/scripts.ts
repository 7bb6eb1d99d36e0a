/** Kills the process group of a command. On a terminal a shell gives each job a group, so those go too. */
const end = `
end() {
  local groups=() file line fields
  if [ "$2" = terminal ]; then
    for file in /proc/[0-9]*/stat; do
      read -r line <"$file" || continue
      fields=(\${line##*) })
      [ "\${fields[3]}" = "$1" ] && [ "\${fields[2]}" != "$1" ] && groups+=("-\${fields[2]}")
    done
  fi
  kill -9 -- "\${groups[@]}" "-$1"
  return 0
} 2>/dev/null`

/**
 * Runs one command, whose folder and arguments are in the file $1, and leaves how it ended beside that file.
 * $2 is the word that precedes its pid on stdout. $3 is `terminal` or `plain`, and $4 and $5 are a terminal's size.
 * The transport makes this shell the leader of a process group.
 */
export const runner = `${end}
words=()
while IFS= read -r -d '' word; do words+=("$word"); done <"$1"
cd -- "\${words[0]}" || exit
# The server holds this pipe open, so it ends when the connection does.
exec 8<>"\${1%/*}/alive" 9<"\${1%/*}/alive" 8>&- || exit
(trap '' HUP INT QUIT TSTP; read -r _ <&9; end $$ "$3") >/dev/null 2>&1 &
exec 9<&-
# With no terminal of its own to copy, ssh leaves every mode off.
[ "$3" = terminal ] && stty sane ixon iutf8 cols "$4" rows "$5"
trap : INT QUIT TERM HUP
echo "$2 $$"
# Only bash's own message tells death by a signal from an exit code above 128.
exec 7>&2 2>"$1.signal"
(exec env -- "\${words[@]:1}" 2>&7 7>&-)
status=$?
[ -s "$1.signal" ] && ((status > 128)) || echo "$status" >"$1.status"
end $$ "$3"
`

const operations = `
fail() { echo "$1" >&2; exit 1; }
do_realpath() {
  [ -e "$1" ] || [[ $(stat -L -- "$1" 2>&1) != *'Too many levels of symbolic links' ]] || fail 'Too many levels of symbolic links'
  timeout 20 realpath -mz -- "$1"
}
do_stat() { stat -c '%f %s' -- "$1"; }
do_readlink() { readlink -vn -- "$1"; }
do_read() {
  [ -L "$1" ] && fail 'Too many levels of symbolic links'
  [ -f "$1" ] || [ -d "$1" ] || [ ! -e "$1" ] || fail 'Not a regular file'
  cat -- "$1"
}
# The file grows first, so a full disk stops the write before any of the old content is gone.
overwrite() {
  local length=$(stat -c %s -- "$1")
  tail -c "+$((length + 1))" -- "$2" >>"$1" || { truncate -s "$length" -- "$1"; return 1; }
  cat -- "$2" 1<>"$1" && truncate -s "$size" -- "$1"
}
do_write() {
  local old=
  [ -f "$1" ] && [ ! -L "$1" ] && old=1
  [ -z "$old" ] || [ -n "$3" ] || [ -w "$1" ] || fail 'Permission denied'
  mkdir -p -- "\${1%/*}/" && rm -f -- "$2" && (set -C; : >"$2") || exit
  exec 5>"$2"
  [ -z "$old" ] || chown --reference="$1" -- "$2" 2>/dev/null
  if [ -n "$3" ]; then chmod "$3" -- "$2"; elif [ -n "$old" ]; then chmod --reference="$1" -- "$2"; fi &&
    # The size shows whether the connection lasted to the end of the bytes.
    dd bs=64K conv=fdatasync status=none >&5 && [ "$(stat -c %s -- "$2")" = "$size" ] &&
    # A rename would part a file from its other names.
    if [ -n "$old" ] && [ "$(stat -c %h -- "$1")" -gt 1 ]; then overwrite "$1" "$2"; else mv -fT -- "$2" "$1"; fi
  local status=$?
  [ ! -e "$2" ] || rm -f -- "$2"
  return $status
}
do_link() { mkdir -p -- "\${1%/*}/" && ln -sfT -- "$2" "$1"; }
do_folder() { mkdir -p -- "$1" 2>/dev/null; [ -L "$1" ] || [ ! -d "$1" ] || chmod "$2" -- "$1"; }
do_remove() { if [ -d "$1" ] && [ ! -L "$1" ]; then rmdir -- "$1" 2>/dev/null || :; else rm -f -- "$1"; fi; }
do_put() { cat >"$scratch/$1"; }
do_prepare() { cd -- "$2" && type -P -- "$3" >/dev/null || fail 'No such file or directory'; do_put "$1"; }
do_kill() { [ -e "$scratch/$1.status" ] || end "$2" "$3"; }
do_finish() { do_kill "$@"; cat -- "$scratch/$1.status" 2>/dev/null; rm -f -- "$scratch/$1"{,.status,.signal}; }
do_hello() {
  local folder=$1
  [[ $folder = '~'* ]] && folder=$HOME\${folder:1}
  cd -- "$folder" || exit
  realpath -mz -- . "\${HOME:-/}" "$scratch"
}`

/**
 * Answers requests in order, for as long as the connection lasts. A request is an operation, the size of its input
 * and three arguments, each ended by NUL, and then the input. An answer is the output and then the status with any
 * message, each ended by the word $1. That word also comes first, after whatever the user's start-up files print.
 */
export const server = `${end}${operations}
export LC_ALL=C
scratch=$(mktemp -d "\${TMPDIR:-/tmp}/dsh-remote-XXXXXXXX") || exit
trap 'rm -rf -- "$scratch"' EXIT
mkfifo "$scratch/alive" && exec 9<>"$scratch/alive" || exit
field() { IFS= read -r -d '' "$1"; }
perform() {
  if [ "$size" = 0 ]; then "do_$operation" "$a" "$b" "$c" </dev/null; return; fi
  # Input that a failed operation left unread must not pass for the next request.
  head -c "$size" | { ("do_$operation" "$a" "$b" "$c"); status=$?; cat >/dev/null; exit $status; }
}
printf %s "$1"
while field operation && field size && field a && field b && field c; do
  # dd joins the pieces: TCP would hold each small one back until the last was acknowledged.
  { message=$(perform 2>&1 >&3); printf '%s%s %s%s' "$1" $? "$message" "$1"; } 3>&1 | dd ibs=64K obs=64K status=none
done
`
