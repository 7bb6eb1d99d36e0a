export type Json = null | boolean | number | string | Json[] | JsonObject
export type JsonObject = { [key: string]: Json | undefined }
export type JsonSchema = boolean | { [keyword: string]: unknown }
