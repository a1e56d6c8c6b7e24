// Reads a table's rows: all, a range of its key, or those of some keys.

export { openMysqlSource } from "./source.js";
