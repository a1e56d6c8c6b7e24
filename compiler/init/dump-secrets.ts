// A schema can hold secrets, and the scripts are committed. One that opens another server is withheld, since nothing can
// go wrong quietly without it. Any other might be a key that data depends on, so it stays and is pointed out.

const WITHHELD = "WITHHELD";

/** A name that is a secret's, and no path or name of one. */
const SECRET_NAME = String.raw`\w*(?:pass(?:word|wd|phrase|code)|pwd|secret|token|credentials?|(?:api|access|private|secret|account|signing|encryption|sa|hmac|jwt)_?key|apikey)`;

/** Each matches the secret alone. `%s` and the like are left, since `format` fills them in. */
const CREDENTIALS = [
  // postgres://ada:secret@host
  /(?<=\b[a-z][a-z\d+]{0,20}:\/\/[\w.%-]{0,100}:)(?!%(\d\$)?[sLI]@)(?=[^@\s]{0,200}\w)[^\s'"@/[\]()\\]{1,200}(?=@[\w[%'])/gi,
  // host=db password=secret, in libpq's form or ODBC's, where another setting stands directly before or after.
  /(?<=\b(?:host|hostaddr|port|dbname|user|sslmode|server|database|uid|dsn)=[^\s,;]{1,200}[ ;]+(?:password|pwd)=)(?!%(\d\$)?[sLI])(?:''[^']{1,200}''|[^\s'";]{1,200})/gi,
  /(?<=['"$](?:password|pwd)=)(?!%(\d\$)?[sLI])[^\s'";]{1,200}(?=[ ;]+(?:host|hostaddr|port|dbname|user|server|database|uid)=)/gi,
  // An HTTP header, or a URL's parameter.
  /(?<=\b(?:Bearer|Basic) )(?=[\w.~+/-]{0,2000}\d)[\w.~+/-]{12,}=*/g,
  new RegExp(String.raw`(?<=https?://[^\s']{1,500}[?&]${SECRET_NAME}=)(?!%)[\w.~+/%-]{6,}`, "gi"),
];

/** An option of a foreign server, table or wrapper, as `pg_dump` prints it. */
const SECRET_OPTION = new RegExp(
  String.raw`(?<=[\s(]"?(?:${SECRET_NAME}|pass|key|\w*conn\w*_?str\w*)"? )'(?:[^']|'')*'`,
  "gi",
);

const SUSPECTS = [
  new RegExp(
    String.raw`\b(?:${SECRET_NAME}|key|salt|pepper)["']?(?: (?:constant )?(?:text|varchar|bytea)\S{0,9})?\s*(?::=|=>?|:|,|\bdefault\b|\bto\b)\s*E?["'][^\s"']{4,}`,
    "i",
  ),
  /\b(?:pgp_sym_(?:en|de)crypt\w*|hmac|(?:en|de)crypt(?:_iv)?)\s*\([^;]{1,200}?,\s*'[^']{4,}'/i,
  /\bpassword\s+'[^']+'|-----BEGIN [A-Z ]*PRIVATE KEY|\beyJ[\w-]{10,}\.eyJ|\b(?:AKIA[A-Z\d]{16}|[sr]k_live_|gh[pos]_\w{20}|xox[abp]-)|hooks\.slack\.com\/\w/i,
];

const WITH_OPTIONS = ["SERVER", "FOREIGN TABLE", "FOREIGN DATA WRAPPER"];
/** In these a literal is data, which another text in its place would change. */
const OF_DATA = ["TABLE", "DOMAIN", "TYPE", "INDEX", "CONSTRAINT", "CHECK CONSTRAINT", "DEFAULT", "POLICY"];

/** A statement from an entry of this type, as a script may hold it, and what its reader must be told. */
export function screenSecrets(type: string, sql: string): { readonly sql: string; readonly warning?: string } {
  const withoutOptions = WITH_OPTIONS.includes(type) ? sql.replace(SECRET_OPTION, `'${WITHHELD}'`) : sql;
  const screened = CREDENTIALS.reduce((text, pattern) => text.replace(pattern, WITHHELD), withoutOptions);
  const kept = OF_DATA.includes(type) ? sql : screened;
  const rest = kept.replaceAll(WITHHELD, "");
  const warnings = [
    ...(kept === sql ? [] : [`its credentials are replaced with ${WITHHELD}, so give it them again on the sink`]),
    ...(kept !== screened || SUSPECTS.some((pattern) => pattern.test(rest))
      ? ["it may hold a secret, so read it before you commit it"]
      : []),
  ];
  return { sql: kept, warning: warnings.join("; ") || undefined };
}
