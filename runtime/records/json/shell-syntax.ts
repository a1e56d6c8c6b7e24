// What the mongo shell prints, and tools such as Studio 3T export, respelled as Extended JSON.

const TOKEN = new RegExp(
  [
    /"[^"\\\n]*(?:\\.[^"\\\n]*)*"/,
    /'[^'\\\n]*(?:\\.[^'\\\n]*)*'/,
    // mongosh quotes so a text that holds both other quotes.
    /`[^`\\\n]*(?:\\.[^`\\\n]*)*`/,
    /\/\*.*?\*\/|\/\/.*/,
    /\/(?:\[(?:\\.|[^\]\\\n])*\]|\\.|[^/[\\\n])+\/[a-z]*/,
    /[-+]?[\w$.\x80-\xff]+(?:(?<=\d\.?[eE])[-+]\d+)?/,
    /[^ \t\r\n]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/** No constructor holds more than a `DBRef` with an `ObjectId` in it does. */
const DEEPEST_CALL = 3;

/** Gives a constructor's value from its arguments, all as JSON text, or nothing if it does not take those. */
type Constructor = (...args: string[]) => string | undefined;

const isString = (json: string): boolean => json.startsWith('"');
const asString = (json: string): string => (isString(json) ? json : JSON.stringify(json));

function tagged(tag: string): Constructor {
  return (value, ...more) => (value === undefined || more.length > 0 ? undefined : `{"${tag}":${asString(value)}}`);
}

function binary(subtype: string | undefined, base64: string | undefined): string | undefined {
  if (subtype === undefined || base64 === undefined) return undefined;
  return `{"$binary":{"base64":${base64},"subType":"${Number(subtype).toString(16)}"}}`;
}

/** `Date` takes a time without a zone for the local time of a machine that is not known, and `ISODate` for UTC. */
const date: Constructor = (value, ...more) =>
  value === undefined || more.length > 0
    ? undefined
    : `{"$date":${value.replace(/^("\d{4}-\d\d-\d\d)"$/, '$1T00:00:00Z"')}}`;

const CONSTRUCTORS = new Map<string, Constructor>([
  ["ObjectId", tagged("$oid")],
  ["UUID", tagged("$uuid")],
  ...["NumberInt", "Int32"].map((name) => [name, tagged("$numberInt")] as const),
  ...["NumberLong", "Long"].map((name) => [name, tagged("$numberLong")] as const),
  ...["NumberDecimal", "Decimal128"].map((name) => [name, tagged("$numberDecimal")] as const),
  ["Double", tagged("$numberDouble")],
  ["Date", date],
  ["ISODate", (value, ...more) => value && date(value.replace(/^("[-\d]+[T ][:.\d]+)"$/, '$1Z"'), ...more)],
  ["BinData", (subtype, base64) => binary(subtype, base64)],
  ["Binary.createFromBase64", (base64, subtype = "0") => binary(subtype, base64)],
  [
    "HexData",
    (subtype, hex = "") =>
      /^"([\da-f]{2})*"$/i.test(hex)
        ? binary(subtype, `"${Buffer.from(hex.slice(1, -1), "hex").toString("base64")}"`)
        : undefined,
  ],
  // mongosh prints `Timestamp({ t: 1, i: 2 })`, whose comma makes it two arguments too.
  ["Timestamp", (t, i) => t && i && `{"$timestamp":${t.startsWith("{") ? `${t},${i}` : `{"t":${t},"i":${i}}`}}`],
  ["DBRef", (ref, id, db) => ref && id && `{"$ref":${ref},"$id":${id}${db ? `,"$db":${db}` : ""}}`],
  ["Boolean", (value) => (value === "true" || value === "false" ? value : undefined)],
  ["MinKey", () => '{"$minKey":1}'],
  ["MaxKey", () => '{"$maxKey":1}'],
]);

const WORDS = new Map([
  ["undefined", '{"$undefined":true}'],
  ["MinKey", '{"$minKey":1}'],
  ["MaxKey", '{"$maxKey":1}'],
  ["NaN", '{"$numberDouble":"NaN"}'],
  ["Infinity", '{"$numberDouble":"Infinity"}'],
  ["+Infinity", '{"$numberDouble":"Infinity"}'],
  ["-Infinity", '{"$numberDouble":"-Infinity"}'],
]);

/** The same record in Extended JSON. What has no such spelling stays as it is, for the parser to refuse. */
export function fromShellSyntax(text: Buffer): Buffer {
  // Latin-1 keeps every byte.
  const tokens = (text.toString("latin1").match(TOKEN) ?? []).filter((token) => !isComment(token));
  return Buffer.from(respell(tokens, Infinity).json, "latin1");
}

/** Where `text` has the token that `fromShellSyntax` made into the byte at `offset`. */
export function offsetInShellSyntax(text: Buffer, offset: number): number {
  const found = [...text.toString("latin1").matchAll(TOKEN)].filter(([token]) => !isComment(token));
  const tokens = found.map(([token]) => token);
  return found[respell(tokens, offset).last]!.index;
}

/** It stops once the JSON is longer than `limit`. `last` is the token at which its last part began. */
function respell(tokens: readonly string[], limit: number): { json: string; last: number } {
  let at = 0;

  function next(depth: number): string {
    if (tokens[at] === "new" && tokens[at + 2] === "(") at += 1;
    const token = tokens[at++]!;
    if (tokens[at] === "(" && depth < DEEPEST_CALL) return call(token, depth + 1);
    if (isQuoted(token)) return joinedString(token);
    if (tokens[at] === ":" && /^[\w$\x80-\xff]+$/.test(token)) return `"${token}"`;
    if (token.length > 1 && token.startsWith("/")) {
      const end = token.lastIndexOf("/");
      return regex(JSON.stringify(token.slice(1, end)), JSON.stringify(token.slice(end + 1)));
    }
    // The space keeps two words from running into one.
    return WORDS.get(token) ?? jsonNumber(token) + (/\w$/.test(token) && /^[\w.]/.test(tokens[at] ?? "") ? " " : "");
  }

  /** mongosh prints a long text of several lines as `'one\n' + 'two'`. */
  function joinedString(first: string): string {
    let inside = jsonCharacters(first);
    for (; tokens[at] === "+" && isQuoted(tokens[at + 1] ?? ""); at += 2) inside += jsonCharacters(tokens[at + 1]!);
    return `"${inside}"`;
  }

  function call(name: string, depth: number): string {
    const args = [""];
    for (at += 1; at < tokens.length && tokens[at] !== ")"; ) {
      const part = next(depth);
      if (part === ",") args.push("");
      else args[args.length - 1] += part;
    }
    const isClosed = tokens[at++] === ")";
    const given = args.join("") === "" ? [] : args;
    const value = isClosed && given.length <= 3 ? CONSTRUCTORS.get(name)?.(...given) : undefined;
    return value ?? `${name}(${args.join(",")})`;
  }

  let [json, last] = ["", 0];
  while (at < tokens.length && json.length <= limit) {
    last = at;
    json += next(0);
  }
  return { json, last };
}

const SHELL_NAMES: Readonly<Record<string, string>> = {
  $oid: "ObjectId",
  $date: "ISODate",
  $uuid: "UUID",
  $numberInt: "NumberInt",
  $numberLong: "NumberLong",
  $numberDecimal: "NumberDecimal",
  $numberDouble: "Double",
};

/** What the parser said of a respelled record, without the words that only the respelling has. */
export function inShellTerms(message: string, original: Buffer): string {
  return message.replace(/`(\$\w+)` must stand alone and hold/, (whole, tag: string) =>
    SHELL_NAMES[tag] && !original.includes(tag) ? `\`${SHELL_NAMES[tag]}(…)\` must hold` : whole,
  );
}

/** Text without this needs no `withRegexesOfVersion1`. A quote before it would make the search stop at every string. */
export function mayHoldOldRegex(text: Buffer): boolean {
  return text.includes('$regex"');
}

/** Version 1 of Extended JSON has `{"$regex": …, "$options": …}`, which version 2 takes for an ordinary document. */
export function withRegexesOfVersion1(text: Buffer): Buffer {
  if (!mayHoldOldRegex(text)) return text;
  const string = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
  const member = (name: string): string => String.raw`\s*"[$]${name}"\s*:\s*(${string})\s*`;
  // Other strings are matched so that nothing inside one is.
  const found = new RegExp(String.raw`\{${member("regex")},${member("options")}\}|${string}`, "g");
  const respelled = text
    .toString("latin1")
    .replace(found, (whole, pattern?: string, options?: string) =>
      pattern && options ? regex(pattern, options) : whole,
    );
  return Buffer.from(respelled, "latin1");
}

function regex(pattern: string, options: string): string {
  const sorted = options.slice(1, -1).split("").sort().join("");
  return `{"$regularExpression":{"pattern":${pattern},"options":"${sorted}"}}`;
}

function isComment(token: string): boolean {
  return /^\/[*/]/.test(token);
}

function isQuoted(token: string): boolean {
  return token.length > 1 && /^["'`]/.test(token);
}

function jsonCharacters(token: string): string {
  return token.slice(1, -1).replace(/\\x[\da-f]{2}|\\.|"/gi, (part) => {
    if (part === '"') return '\\"';
    return part === "\\'" ? "'" : part.length === 4 ? `\\u00${part.slice(2)}` : part;
  });
}

function jsonNumber(token: string): string {
  if (/^-?0x[\da-f]+$/i.test(token)) return token.replace(/0x.*/i, (hex) => String(BigInt(hex)));
  return token.replace(/^\+(?=[\d.])/, "").replace(/^(-?)\.(?=\d)/, (_, sign: string) => `${sign}0.`);
}
