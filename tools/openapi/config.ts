import { z } from 'zod'

export const isUrl = (document: string): boolean => /^https?:\/\//i.test(document)

const address = z
  .url({ protocol: /^https?$/ })
  .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), 'Leave the user and password out of the URL, and set tokenVariable.')

const api = z
  .strictObject({
    /** A file or a URL. */
    document: z.string().min(1),
    /** Takes the place of the document's `servers`. */
    baseUrl: address.optional(),
    /** The variable that holds the credential. */
    tokenVariable: z
      .string()
      .regex(/^[A-Za-z_]\w*$/, 'Give the name of a variable, not its value.')
      .optional(),
    /** The header that carries the credential as it is, whatever the document says. */
    tokenHeader: z
      .string()
      .regex(/^[\w-]+$/)
      .optional(),
    /** Its GET and HEAD operations change nothing. */
    trusted: z.boolean().default(false),
    timeoutMs: z.int().min(1).max(3_600_000).default(120_000),
  })
  .refine(({ tokenVariable, baseUrl }) => !tokenVariable || baseUrl, {
    path: ['baseUrl'],
    message: "tokenVariable needs a baseUrl, because a document's own servers never decide where a credential goes.",
  })

export const config = z.strictObject({
  apis: z.record(z.string().regex(/^[^.\s]+$/, 'A name has no dots or spaces.'), api).default({}),
})

export type ApiConfig = z.output<typeof api>
