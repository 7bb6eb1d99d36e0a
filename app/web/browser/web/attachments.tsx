import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import { plain } from '../../../render/plain.ts'
import type { EncodedFile } from '../../api.ts'
import { onFirstClick } from './actions.ts'

const maxAttachedMb = 20

export async function encode(file: File): Promise<EncodedFile> {
  const reader = new FileReader()
  await new Promise((onload, reject) => {
    const onerror = (): void => reject(new Error(`${file.name} cannot be read. Attach it again.`))
    Object.assign(reader, { onload, onerror }).readAsDataURL(file)
  })
  return { name: file.name, base64: String(reader.result).replace(/^data:(.*,)?/, '') }
}

export function decode({ name, base64 }: EncodedFile): File {
  return new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name)
}

export const isImage = ({ name, type }: File): boolean =>
  type.startsWith('image/') || /\.(png|jpe?g|gif|webp)$/i.test(name)

export async function encodeAll(files: File[]): Promise<EncodedFile[]> {
  if (files.reduce((sum, { size }) => sum + size, 0) > maxAttachedMb * 2 ** 20)
    throw new Error(`Attachments may have ${maxAttachedMb} MB in all. Name a larger file by its path.`)
  return Promise.all(files.map(encode))
}

export function Attachments({ files, setFiles }: { files: File[]; setFiles(files: File[]): void }): VNode {
  const picker = useRef<HTMLInputElement>(null)
  return (
    <>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          setFiles([...files, ...(currentTarget.files ?? [])])
          currentTarget.value = ''
        }}
      />
      <button type="button" onClick={() => picker.current?.click()}>
        Attach
      </button>
      {files.map((file) => (
        <button
          type="button"
          class="badge"
          title="Remove"
          onClick={onFirstClick(() => setFiles(files.filter((one) => one !== file)))}
        >
          {plain(file.name)} ×
        </button>
      ))}
    </>
  )
}
