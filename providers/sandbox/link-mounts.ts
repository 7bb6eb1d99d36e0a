// Linux can mount a symbolic link on a file or on another link, and what is mounted cannot be replaced. bubblewrap
// follows links, so it cannot make such a mount, and Node cannot make the system calls. A few lines of Perl make them
// in a namespace of their own and then become bubblewrap, which inherits the mounts.
import { spawnSync } from 'node:child_process'
import { readlinkSync, symlinkSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { nativePath, pathFromBytes } from '../../base/path-bytes.ts'
import { lstat } from '../disk.ts'

export interface LinkMount {
  link: string
  at: string
}

const unshareCall = ({ x64: 272, arm64: 97 } as Record<string, number>)[process.arch]

const script = String.raw`
sub check { $_[0] >= 0 or die "dsh: cannot guard a link: $!\n"; $_[0] }
sub put { my $file; open($file, '>', "/proc/self/$_[0]") && syswrite($file, $_[1]) or check(-1) }
my ($user, $group, $empty) = ($>, $) + 0, '');
check(syscall(${unshareCall}, 0x10020000)); # unshare(CLONE_NEWUSER | CLONE_NEWNS)
put('setgroups', 'deny'); put('uid_map', "$user $user 1"); put('gid_map', "$group $group 1");
my $flags = pack('Q4', 7, 0, 0, 0); # read-only, nosuid and nodev, so that bubblewrap has nothing to remount
while ((my $link = shift) ne '--') {
  my $at = shift;
  my $mount = check(syscall(428, -100, $link, 0x80101)); # open_tree(CLONE | CLOEXEC | SYMLINK_NOFOLLOW)
  check(syscall(442, $mount, $empty, 0x1000, $flags, 32)); # mount_setattr(AT_EMPTY_PATH)
  check(syscall(429, $mount, $empty, -100, $at, 4)); # move_mount(F_EMPTY_PATH)
}
exec { $ARGV[0] } @ARGV or check(-1);`

/** The command line that runs `argv` with the links mounted. */
export function withLinkMounts(mounts: LinkMount[], argv: string[]): string[] {
  if (mounts.length === 0) return argv
  return ['/usr/bin/perl', '-e', script, ...mounts.flatMap(({ link, at }) => [link, at]), '--', ...argv]
}

/** Without this, Perl complains about a locale that is not installed. */
export const linkMountVariables = { PERL_BADLANG: '0' }

let works: boolean | undefined

/** Tries it once. It takes Perl, Linux 5.12, and user namespaces for programs other than bubblewrap. */
export function canMountLinks(scratch: string): boolean {
  if (works !== undefined) return works
  const link = join(scratch, 'trial-link')
  symlinkSync('nowhere', link)
  const trial = ['bwrap', '--unshare-all', '--ro-bind', '/', '/', '/bin/sh', '-c', ':']
  const [program = '', ...args] = withLinkMounts([{ link, at: link }], trial)
  const options = { stdio: 'ignore', timeout: 10_000, env: { PATH: process.env.PATH } } as const
  works = unshareCall !== undefined && spawnSync(program, args, options).status === 0
  return works
}

/** Every link that is followed on the way to a path, each named by its real folder. */
export function linksOnTheWay(path: string): string[] {
  const links: string[] = []
  const names = path.split('/')
  let reached = '/'
  for (let name = names.shift(); name !== undefined && links.length < 40; name = names.shift()) {
    const next = join(reached, name)
    const target = targetOf(next)
    if (target === undefined) {
      reached = next
      continue
    }
    links.push(next)
    names.unshift(...target.split('/'))
    reached = isAbsolute(target) ? '/' : dirname(next)
  }
  return links
}

function targetOf(path: string): string | undefined {
  try {
    return lstat(path)?.isSymbolicLink() ? pathFromBytes(readlinkSync(nativePath(path), 'buffer')) : undefined
  } catch {
    return undefined
  }
}
