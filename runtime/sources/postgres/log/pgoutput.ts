// The layout of a replication stream, and of version 1 of `pgoutput` within it.

const byte = (letter: string): number => letter.charCodeAt(0);

/** A frame is its kind, a length that counts itself, and its body. */
export const FRAME = { data: byte("d"), started: byte("W") } as const;
export const FRAME_HEADER_BYTES = 5;

/** The body of a data frame begins with one of these. */
export const DATA = { log: byte("w"), keepalive: byte("k") } as const;
/** Where in a frame of the log its message begins: after the header, `w`, two positions and a time. */
export const MESSAGE_AT = FRAME_HEADER_BYTES + 25;

export const BEGIN = byte("B");
export const COMMIT = byte("C");
export const RELATION = byte("R");
export const INSERT = byte("I");
export const UPDATE = byte("U");
export const DELETE = byte("D");
export const TRUNCATE = byte("T");

/** Marks the new row of a change. Any other mark is that of the old row, or of its identity. */
export const NEW_ROW = byte("N");
/** A column that has a length and a text. One of any other kind has nothing more. */
export const TEXT = byte("t");
/** A column that is stored out of line, and that an update left as it was. */
export const UNCHANGED = byte("u");

export interface RelationMessage {
  readonly oid: number;
  /** In the order of a row's columns. A name is its bytes, in hex. */
  readonly columns: readonly { readonly name: string; readonly isIdentity: boolean }[];
}

export function parseRelation(bytes: Buffer, message: number): RelationMessage {
  const afterText = (from: number): number => bytes.indexOf(0, from) + 1;
  // After the schema, the name and the kind of replica identity.
  let at = afterText(afterText(message + 5)) + 1;
  const count = bytes.readUInt16BE(at);
  at += 2;
  const columns = Array.from({ length: count }, () => {
    const end = afterText(at + 1);
    const column = { name: bytes.toString("hex", at + 1, end - 1), isIdentity: (bytes.readUInt8(at) & 1) === 1 };
    // After its type and that type's modifier.
    at = end + 8;
    return column;
  });
  return { oid: bytes.readUInt32BE(message + 1), columns };
}
