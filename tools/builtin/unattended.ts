/**
 * A line of shell for git to run as its editor. A variable overrules every setting, so this looks up the one that the
 * command itself gave, as in `git -c sequence.editor=… rebase -i`, and ignores the user's own.
 */
function gitEditor(key: string, otherwise: string): string {
  const choose = `case $given in command*) given=\${given#command?} ;; *) given=${otherwise} ;; esac`
  return `edit() { given=$(git config --show-scope ${key}); ${choose}; eval "$given \\"\\$@\\""; }; edit`
}

/** Nobody sits at the agent's commands, so these keep programs from waiting for an editor, a pager or a password. */
export const unattendedVariables = {
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  MANPAGER: 'cat',
  GH_PAGER: 'cat',
  EDITOR: 'true',
  VISUAL: 'true',
  GIT_EDITOR: gitEditor('core.editor', 'true'),
  GIT_SEQUENCE_EDITOR: gitEditor('sequence.editor', '$GIT_EDITOR'),
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  GCM_INTERACTIVE: 'never',
  // ssh puts each question to this program, even on a terminal, and gives up when it fails.
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
}
