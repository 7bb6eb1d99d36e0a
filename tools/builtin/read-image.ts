import { z } from 'zod'
import { outermost } from '../../base/calls.ts'
import { assertImageSize, imageOf, maxImages } from '../../base/image.ts'
import { plural } from '../../base/text.ts'
import { DshError, definePlugin, messageOf } from '../../kernel/index.ts'
import type { Call } from '../../seams/tools.ts'
import { locate, missing, readBytes } from './text-files.ts'

export default definePlugin({
  name: 'read-image',
  inject: ['tools', 'fs'],
  apply(ctx) {
    const { fs } = ctx
    const counts = new WeakMap<Call, number>()
    ctx.tools.register(ctx, {
      name: 'read_image',
      description: 'Shows you a PNG, JPEG, GIF or WebP file, beside the result.',
      input: z.object({ file_path: z.string().min(1) }),
      output: z.object({ path: z.string(), mediaType: z.string(), bytes: z.number() }),
      readOnly: true,
      access: (args) => ({ read: args.file_path }),
      async run({ file_path }, { call }) {
        const file = await locate(fs, call, file_path)
        assertImageSize(file.path, (await fs.stat(file.real))?.size ?? 0)
        const { bytes } = (await readBytes(fs, file)) ?? (await missing(fs, file))
        const image = imageOf(file.path, bytes)
        if (!image)
          throw new DshError('not-an-image', `${file.path} is not a PNG, JPEG, GIF or WebP image. For text, use read.`)
        const count = (counts.get(outermost(call)) ?? 0) + 1
        if (count > maxImages)
          throw new DshError('too-many-images', `A program can show ${maxImages} images. Read ${file.path} in another.`)
        counts.set(outermost(call), count)
        call.images.push(image)
        // Reads overlap, so only the order of these notes tells which picture is which.
        if (call.parent) call.notes.push(`Image shown: ${file.path}`)
        return { path: file.path, mediaType: image.mediaType, bytes: bytes.length }
      },
    })

    ctx.on('tools/post-execute', ({ call }, next) => {
      if (!call.parent) limitImages(call)
      return next()
    })
  },
})

/** Holds the pictures of other tools, such as a server's, to the same limits. */
function limitImages({ images, notes }: Call): void {
  const extra = images.splice(maxImages).length
  if (extra > 0) notes.push(`${plural(extra, 'more image')} left out: one call shows at most ${maxImages}.`)
  for (const [index, image] of images.splice(0).entries()) {
    try {
      // Providers refuse a picture whose bytes are of another type than the one declared.
      images.push(imageOf(`image ${index + 1}`, Buffer.from(image.base64, 'base64')) ?? image)
    } catch (error) {
      notes.push(`Left out: ${messageOf(error)}`)
    }
  }
}
