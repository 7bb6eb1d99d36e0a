/** A message with the name of each attached text file in place of its content. */
export function foldAttachedFiles(text: string): string {
  return text.replace(/<attachment name=(".*")>\n[\s\S]*?\n<\/attachment>/g, '[Attached file $1]')
}
