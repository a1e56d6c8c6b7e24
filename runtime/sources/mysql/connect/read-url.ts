import { EXIT, FerryError, hideSecret } from "../../../common/index.js";

export const MYSQL_URL = /^(jdbc:)?(mysql2?|mariadb)(\+\w+)?:\/\//;

const SSL_MODES = ["DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"] as const;
/** Parameters go by their letters alone, so that `ssl-mode`, `ssl_mode` and `sslMode` are one. */
const READ = ["sslmode", "sslca", "sslcert", "sslkey", "socket", "user", "password", "allowpublickeyretrieval"];
/** What an application's URL says of pools and of decoding. Any other might ask for a protection that it would not get. */
const IGNORED =
  /^(charset|collation|encoding|characterencoding|useunicode|(server)?timezone|parsetime|loc|pool(timeout)?|connectionlimit|(auto)?reconnect|serverversion)$/;

export interface Address {
  readonly host: string;
  readonly port: number;
  readonly socket?: string;
  readonly user: string;
  readonly password: string;
  readonly database: string;
  readonly sslMode: (typeof SSL_MODES)[number];
  /** Without TLS, MySQL takes a password only under its public key, which may then be asked for unchecked. */
  readonly allowPublicKeyRetrieval: boolean;
  /** Paths of files. */
  readonly ssl: { readonly ca?: string; readonly cert?: string; readonly key?: string };
}

/** Its errors quote nothing of the URL but a parameter's name, since a stray `#` or `?` puts a password anywhere. */
export function readUrl(connection: string, text: string): Address {
  const fault = (what: string, help: string): FerryError =>
    new FerryError({
      code: "F0105",
      exit: EXIT.invalidConfig,
      message: `connections[${connection}].url ${what}`,
      help,
    });
  const form =
    "write `mysql://user:password@host:port/database`, and percent-encode any `#`, `?`, `/` or `%` in the password";
  const url = MYSQL_URL.test(text) ? URL.parse(text.replace(MYSQL_URL, "mysql://")) : null;
  if (!url || url.hash !== "" || url.pathname.includes("@")) throw fault("is not a MySQL URL", form);
  const decoded = (part: string): string => {
    try {
      return decodeURIComponent(part);
    } catch {
      throw fault("is not a MySQL URL", form);
    }
  };
  const database = decoded(url.pathname.slice(1));
  if (database === "") throw fault("names no database", form);

  const given = new Map<string, string>();
  for (const [written, value] of url.searchParams) {
    const name = written.toLowerCase().replace(/[-_]/g, "");
    if (READ.includes(name)) given.set(name, value);
    else if (!IGNORED.test(name)) {
      const help = "it may have `ssl-mode`, `ssl-ca`, `ssl-cert`, `ssl-key` and `socket`";
      throw fault(
        `has a parameter that ferryc does not know${/^[\w-]+$/.test(written) ? `, \`${written}\`` : ""}`,
        help,
      );
    }
  }
  const asked =
    given.get("sslmode")?.toUpperCase().replace("-", "_") ?? (given.has("sslca") ? "VERIFY_CA" : "PREFERRED");
  const sslMode = SSL_MODES.find((mode) => mode === asked);
  if (!sslMode) throw fault("has an unknown `ssl-mode`", `it is one of ${SSL_MODES.join(", ")}`);
  if (sslMode === "VERIFY_CA" && !given.has("sslca")) {
    const help = "add `ssl-ca`, since anyone can have a certificate from a public one; or use VERIFY_IDENTITY";
    throw fault("asks for VERIFY_CA, and names no authority", help);
  }
  const password = given.get("password") ?? decoded(url.password);
  hideSecret(password);
  return {
    host: url.hostname.replace(/^\[|\]$/g, "") || "localhost",
    port: Number(url.port || 3306),
    socket: given.get("socket"),
    user: given.get("user") ?? decoded(url.username),
    password,
    database,
    sslMode,
    allowPublicKeyRetrieval: given.get("allowpublickeyretrieval")?.toLowerCase() === "true",
    ssl: { ca: given.get("sslca"), cert: given.get("sslcert"), key: given.get("sslkey") },
  };
}
