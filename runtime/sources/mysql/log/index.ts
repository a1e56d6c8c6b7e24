// Following through the binlog. A connection asks for it as a replica would, `decoder.ts` takes the keys from its events, and
// `gate.ts` holds them back until their commits can be read. Where the log does not say which rows changed, all are read again.

export { openBinlog } from "./change-log.js";
