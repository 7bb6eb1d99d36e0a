// A bundle of its own, loaded when a program first uses one of these globals.
// @ts-nocheck: core-js-pure has no declarations.
export { TextDecoder, TextEncoder } from '@exodus/bytes/encoding-lite.js'
export { default as atob } from 'core-js-pure/stable/atob.js'
export { default as btoa } from 'core-js-pure/stable/btoa.js'
export { default as structuredClone } from 'core-js-pure/stable/structured-clone.js'
export { default as URL } from 'core-js-pure/stable/url/index.js'
export { default as URLSearchParams } from 'core-js-pure/stable/url-search-params/index.js'
