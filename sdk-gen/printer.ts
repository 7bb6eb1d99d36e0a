// All that is used of ts-morph. A module of its own, so that it loads only when no cache has the SDK.
export { CodeBlockWriter, printStructure, StructureKind } from 'ts-morph'
