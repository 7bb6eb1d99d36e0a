// A bundle of its own, loaded when a program first prints something other than a string or a number.
export { default as inspect } from 'object-inspect'
