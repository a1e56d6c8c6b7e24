import { ByteReader } from "./byte-reader.js";
import { BLOCK_BYTES, type ExportFile, refusal } from "./export-file.js";

/** Some of a file's records, by offsets in its uncompressed bytes. */
export type FileRange = {
  readonly layout: "bson" | "lines" | "array";
  readonly from: number;
  /** The end of its last record. Absent for the end of the file. */
  readonly to?: number;
  /** The line at `from`. */
  readonly line: number;
  /** Of the file as stored, when it was cut. */
  readonly size: number;
};

const UTF8_BOM = "\xef\xbb\xbf";

interface ForeignFormat {
  readonly name: string;
  /** For the file's first bytes, in hex. */
  readonly begins: RegExp;
  readonly help: string;
  /** Either, if absent. */
  readonly mistakenFor?: ExportFile["format"];
}

const FOREIGN_FORMATS: readonly ForeignFormat[] = [
  {
    name: "a mongodump archive",
    begins: /^6de29981/,
    help: "name the archive itself as the connection's `path`, or as `--from`",
  },
  {
    name: "UTF-16 text",
    begins: /^(?:fffe|feff)?(?:(?:[0-7][^0]00|2000){4}|(?:00[0-7][^0]|0020){4})/,
    help: "save it as UTF-8; in PowerShell, use mongoexport's `--out` and not `>`",
  },
  // A BSON document of 559,903 bytes begins as gzip does, but then has a type byte and a name.
  { name: "gzipped", begins: /^1f8b08(?!00(?!00))/, help: "add `.gz` to its name" },
  { name: "a zip archive", begins: /^504b0304/, help: "unpack it" },
  { name: "BSON", begins: /^.{6}00/, help: "give it the extension `.bson`", mistakenFor: "json" },
  {
    name: "JSON text",
    begins: /^(?:efbbbf)?[57]b....(?!00)../,
    help: "give it the extension `.json`",
    mistakenFor: "bson",
  },
];

/** The range of every record. A file in another format than its name says is refused. */
export async function wholeFile(file: ExportFile): Promise<FileRange> {
  const reader = new ByteReader(file, 0);
  const bytes = await reader.read(BLOCK_BYTES).finally(() => reader.close());
  const head = bytes.toString("latin1");
  const foreign = FOREIGN_FORMATS.find(
    ({ begins, mistakenFor = file.format }) => mistakenFor === file.format && begins.test(bytes.toString("hex", 0, 16)),
  );
  if (foreign) throw refusal(`${file.name} is ${foreign.name}, not plain ${file.format.toUpperCase()}`, foreign.help);
  if (file.format === "bson") return { layout: "bson", from: 0, line: 1, size: file.size };
  const from = head.startsWith(UTF8_BOM) ? UTF8_BOM.length : 0;
  const opening = /^[ \t\r\n]*\[(?=[ \t\r\n]*(?:[{\]]|$))/.exec(head.slice(from))?.[0];
  if (opening === undefined) return { layout: "lines", from, line: 1, size: file.size };
  return { layout: "array", from: from + opening.length, line: opening.split("\n").length, size: file.size };
}
