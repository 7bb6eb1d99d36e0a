// Gives JSON Schemas for the libraries whose schemas cannot give one themselves. The build makes this a file of its
// own, which standard-schema.ts loads only for a tool that needs it.
import { toJsonSchema } from '@valibot/to-json-schema'
import { ignoreOverride, type JsonSchema7Type, zodToJsonSchema } from 'zod-to-json-schema'

type Side = 'input' | 'output'

/** By the vendor's name in Standard Schema. */
export const converters: Record<string, (schema: never, side: Side) => object> = {
  valibot: (schema, side) => toJsonSchema(schema, { typeMode: side, errorMode: 'ignore' }),
  zod: (schema, side) =>
    zodToJsonSchema(schema, {
      pipeStrategy: side,
      override(definition): JsonSchema7Type | typeof ignoreOverride {
        const { typeName, effect } = definition as { typeName?: string; effect?: { type: string } }
        // A result reaches the program as JSON, and what a transform gives is not declared.
        if (side === 'output' && typeName === 'ZodBigInt') return { type: 'string' }
        return side === 'output' && effect?.type === 'transform' ? {} : ignoreOverride
      },
    }),
}
