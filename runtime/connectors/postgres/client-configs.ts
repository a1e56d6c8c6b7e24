import { readFileSync } from "node:fs";
import type { ConnectionOptions as TlsOptions } from "node:tls";
import type { ClientConfig } from "pg";
import { EXIT, FerryError } from "../../ferry-error.js";

const DEFAULT_CONNECT_SECONDS = 15;
const URL_HELP =
  "write `postgres://user:password@host:port/database`, and percent-encode any of `@ / # ? %` in the password, " +
  "or give it as `password:`";

/** For each `sslmode`, whether to use TLS on the first attempt and on the next. */
const ATTEMPTS: Readonly<Record<string, readonly boolean[]>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  "verify-ca": [true],
  "verify-full": [true],
};

const CHANNEL_BINDINGS = ["disable", "prefer", "require"];

export type Attempt = ClientConfig & { readonly requiresChannelBinding: boolean };

/** Any other is refused, as `psql` does: a misspelt `sslmode` would otherwise turn verification off unnoticed. */
const PARAMETERS = new Set([
  ..."host port user password dbname options application_name connect_timeout channel_binding".split(" "),
  ..."ssl sslmode sslrootcert sslcert sslkey sslpassword".split(" "),
  // These ask for what is done anyway.
  ..."uselibpqcompat pgbouncer keepalives keepalives_idle keepalives_interval keepalives_count".split(" "),
]);

/**
 * The ways to connect that a URL allows, in the order to try them. The URL means what it does to `psql`. The driver's
 * own parser takes `require` for `verify-full`, never falls back for `prefer`, and accepts any text as a URL.
 */
export function clientConfigs(name: string, text: string, password: string | undefined): readonly Attempt[] {
  const refuse = (message: string, help?: string) =>
    new FerryError({ code: "F0301", exit: EXIT.invalidConfig, message: `connections[${name}].url: ${message}`, help });
  const url = parseUrl(text);
  if (!url) throw refuse("this is not a valid Postgres URL", URL_HELP);
  const unknown = [...url.keys()].find((key) => !PARAMETERS.has(key));
  if (unknown) throw refuse(`unsupported parameter \`${unknown}\``, `expected one of ${[...PARAMETERS].join(", ")}`);
  const setting = (key: string, variable: string) => url.get(key) || process.env[variable] || undefined;
  const file = (key: string) => {
    const path = setting(key, `PG${key.toUpperCase()}`);
    try {
      return path === undefined || path === "system" ? undefined : readFileSync(path);
    } catch {
      throw refuse(`cannot read the file that \`${key}\` names`, "a relative path starts at the current directory");
    }
  };

  const verifiesByDefault = url.get("sslrootcert") === "system";
  const defaultMode = verifiesByDefault ? "verify-full" : url.get("ssl") === "true" ? "require" : "prefer";
  const mode = setting("sslmode", "PGSSLMODE") ?? defaultMode;
  const attempts = Object.hasOwn(ATTEMPTS, mode) ? ATTEMPTS[mode] : undefined;
  if (!attempts) throw refuse("unknown `sslmode`", `expected one of ${Object.keys(ATTEMPTS).join(", ")}`);
  const binding = setting("channel_binding", "PGCHANNELBINDING") ?? "prefer";
  if (!CHANNEL_BINDINGS.includes(binding)) {
    throw refuse("unknown `channel_binding`", `expected one of ${CHANNEL_BINDINGS.join(", ")}`);
  }
  const host = setting("host", "PGHOST");
  const seconds = Number(setting("connect_timeout", "PGCONNECT_TIMEOUT") ?? DEFAULT_CONNECT_SECONDS);
  const port = Number(setting("port", "PGPORT") ?? 5432);
  if (!Number.isInteger(seconds) || !Number.isInteger(port) || port < 1 || port > 65535) {
    throw refuse("`port` and `connect_timeout` are whole numbers, and a port is from 1 to 65535");
  }
  if (host?.includes(",")) throw refuse("it lists several hosts", "name one");
  const config: Attempt = {
    host,
    port,
    user: url.get("user"),
    password: password || url.get("password"),
    database: url.get("dbname"),
    options: url.get("options"),
    application_name: url.get("application_name"),
    fallback_application_name: "ferryc",
    connectionTimeoutMillis: Math.max(0, seconds) * 1000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
    enableChannelBinding: binding !== "disable",
    requiresChannelBinding: binding === "require",
  };
  if (mode === "disable" || host?.startsWith("/")) return [{ ...config, ssl: false }];

  const ca = file("sslrootcert");
  // Anyone can get a certificate from a public authority, so checking for one without the host name proves nothing.
  if (mode === "verify-ca" && !ca) throw refuse("`sslmode=verify-ca` needs `sslrootcert`", "or use `verify-full`");
  const tls: TlsOptions = {
    ca,
    cert: file("sslcert"),
    key: file("sslkey"),
    passphrase: url.get("sslpassword"),
    rejectUnauthorized: mode === "verify-full" || ca !== undefined,
    ...(mode === "verify-full" ? {} : { checkServerIdentity: () => undefined }),
  };
  return attempts.map((secure) => ({ ...config, ssl: secure && { ...tls } }));
}

// An `@` after the host means that a password's `/`, `?` or `#` was not encoded, and the host is really part of it.
const POSTGRES_URL =
  /^postgres(?:ql)?:\/\/(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?(?:\[(?<ipv6>[\da-f:.]+)\]|(?<host>[^:/?#@\s]*))(?::(?<port>\d*))?(?:\/(?<dbname>[^?#@]*))?(?:\?(?<query>[^#]*))?$/i;

/** The URL's parts and parameters under libpq's names. `new URL` refuses one with a user and no host. */
function parseUrl(text: string): ReadonlyMap<string, string> | undefined {
  const groups = POSTGRES_URL.exec(text.trim())?.groups;
  if (!groups) return undefined;
  const { query, ipv6, ...parts } = groups;
  const parameters = (query ? query.split("&") : []).map((pair) => pair.split(/=(.*)/s));
  if (parameters.some(([key, value]) => value === undefined || key?.includes("@"))) return undefined;
  try {
    const entries = [...Object.entries(parts), ["host", ipv6], ...parameters];
    return new Map(entries.flatMap(([key, value]) => (key && value ? [[key, decodeURIComponent(value)]] : [])));
  } catch {
    return undefined;
  }
}
