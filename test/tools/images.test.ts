import { truncateSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { imageOf } from '../../base/image.ts'
import type { Tool } from '../../seams/tools.ts'
import { readAttachment, withAttachments } from '../../session/attachments.ts'
import { open } from '../support/harness.ts'
import { place } from '../support/place.ts'

const base64 = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const png = Buffer.from(base64, 'base64')
const image = { mediaType: 'image/png', base64 }
const tall = Buffer.from(png)
tall.writeUInt32BE(9000, 20)

test('the bytes tell the type', () => {
  const type = (start: string) => imageOf('x', Buffer.from(start, 'latin1'))?.mediaType
  const starts = ['\xff\xd8\xff\xe0', 'GIF89a', 'RIFF1234WEBPVP8 ', 'RIFF1234WAVE', '\x89PNG\r\n\x1a\n', '']
  expect(starts.map(type)).toEqual(['image/jpeg', 'image/gif', 'image/webp', undefined, undefined, undefined])
  expect(() => imageOf('page.png', tall)).toThrow('9000 pixels')
})

const uint = (value: number, bytes: number, write: 'writeUIntBE' | 'writeUIntLE') => {
  const buffer = Buffer.alloc(bytes)
  buffer[write](value, 0, bytes)
  return buffer.toString('latin1')
}
const big = (value: number) => uint(value, 2, 'writeUIntBE')
const little = (value: number, bytes = 2) => uint(value, bytes, 'writeUIntLE')
const jfif = '\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0'
const frame = (marker, width, height) => `\xff${marker}\0\x0b\x08${big(height)}${big(width)}\x01\x01\x11\0\xff\xd9`
const headers = {
  JPEG: (width, height) => `\xff\xd8${jfif}${frame('\xc0', width, height)}`,
  'progressive JPEG': (width, height) => `\xff\xd8${jfif}${frame('\xc2', width, height)}`,
  'JPEG with no metadata': (width, height) => `\xff\xd8${frame('\xc0', width, height)}`,
  GIF: (width, height) => `GIF89a${little(width)}${little(height)}\0\0\0;`,
  WebP: (width, height) => `RIFF\x16\0\0\0WEBPVP8X\n\0\0\0\0\0\0\0${little(width - 1, 3)}${little(height - 1, 3)}`,
}

test.each(Object.entries(headers))('a %s with a side of 20,000 pixels is refused', (_, header) => {
  const read = (width, height) => imageOf('x', Buffer.from(header(width, height), 'latin1'))
  expect(() => read(20_000, 10)).toThrow('20000 pixels')
  expect(() => read(10, 20_000)).toThrow('20000 pixels')
  expect(read(8000, 8000)).toBeDefined()
})

test('read_image shows a picture beside its result, within policy and limits', async () => {
  const here = place({ 'a é.jpg': png, 'text.png': 'text', 'huge.png': png, '../out.png': png })
  truncateSync(join(here.cwd, 'huge.png'), 2 ** 30)
  const gallery: Tool = {
    name: 'gallery',
    description: '',
    input: {},
    readOnly: true,
    async run(_, { tools }) {
      const codes: string[] = []
      for (const file_path of ['text.png', 'huge.png', '../out.png', 'no.png', ...Array(11).fill('a é.jpg')])
        await tools.read_image({ file_path }).catch((error: { code: string }) => codes.push(error.code))
      return codes
    },
  }
  const camera: Tool = {
    name: 'camera',
    description: '',
    input: {},
    run: (_, { call }) =>
      call.images.push(
        { ...image, base64: tall.toString('base64') },
        ...Array(11).fill({ base64, mediaType: 'image/gif' }),
      ),
  }
  const script = [
    { tool: 'read_image', args: { file_path: 'a é.jpg' } },
    { tool: 'gallery', args: {} },
    { tool: 'camera', args: {} },
    'Seen.',
  ]
  const { agent, logged } = await open(here, { script, tools: [gallery, camera], preset: 'standard' })
  await agent.followup('look')
  const [one, many, shot] = logged('tool/message')
  expect(one).toMatchObject({ text: '{"path":"a é.jpg","mediaType":"image/png","bytes":70}', images: [image] })
  expect(many?.text).toContain('["not-an-image","file-too-large","denied","file-not-found","too-many-images"]')
  expect(many?.images).toHaveLength(10)
  expect(shot?.images).toEqual(Array(9).fill(image))
  expect(shot?.text).toMatch(/2 more images left out.*image 1 is 9000 pixels/s)
})

test('images and text can be attached, and anything else is refused by name', async () => {
  const here = place({ a: png, 'b.txt': '\uFEFFnaïve', bin: Buffer.from([1, 0]), long: 'x'.repeat(300_000), huge: '' })
  truncateSync(join(here.cwd, 'huge'), 2 ** 30)
  const attach = async (...names: string[]) =>
    withAttachments('Look.', await Promise.all(names.map((name) => readAttachment(join(here.cwd, name)))))
  expect(await attach('a', 'b.txt')).toEqual({
    text: expect.stringMatching(/^Look\.\n\n\[Attached image .*b\.txt">\nnaïve\n/s),
    images: [image],
  })
  const reasons = { bin: 'neither', long: '256 KB', huge: '3.75 MB', none: 'no such file', '.': 'folder' }
  for (const [name, reason] of Object.entries(reasons)) await expect(attach(name)).rejects.toThrow(reason)
  await expect(attach(...Array(11).fill('a'))).rejects.toThrow('limit is 10')
})
