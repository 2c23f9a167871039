// `hookwatch install --mod` writes this file anew, with the paths of its home.
export const PATHS = { shim: '', wrapper: '', socket: '', command: '' }
