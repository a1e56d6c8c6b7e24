import { readFileSync } from "node:fs";
import type { ConnectionOptions as TlsOptions } from "node:tls";
import type { ClientConfig } from "pg";
import { invalidUrl, type UrlParameters } from "./url-parameters.js";

const DEFAULT_CONNECT_SECONDS = 15;

/** For each `sslmode`, whether to use TLS on the first attempt and on the next. */
const ATTEMPTS: Readonly<Record<string, readonly boolean[]>> = {
  disable: [false],
  allow: [false, true],
  prefer: [true, false],
  require: [true],
  "no-verify": [true],
  "verify-ca": [true],
  "verify-full": [true],
};

const CHANNEL_BINDINGS = ["disable", "prefer", "require"];

/** What the `ssl` of other drivers means, where it is not itself an `sslmode`. */
const SSL_FLAGS: Readonly<Record<string, string>> = Object.fromEntries([
  ...["true", "t", "yes", "y", "on", "1"].map((flag) => [flag, "require"] as const),
  ...["false", "f", "no", "n", "off", "0"].map((flag) => [flag, "prefer"] as const),
]);

export type Attempt = ClientConfig & { readonly requiresChannelBinding: boolean; readonly replication?: "database" };

/**
 * The ways to connect that a URL allows, in the order to try them. The URL means what it does to `psql`. The driver's
 * own parser takes `require` for `verify-full`, never falls back for `prefer`, and accepts any text as a URL.
 */
export function clientConfigs(name: string, url: UrlParameters, password: string | undefined): readonly Attempt[] {
  const refuse = (message: string, help?: string) => invalidUrl(name, message, help);
  const setting = (key: string, variable: string) => url.get(key) || process.env[variable] || undefined;
  const file = (key: string) => {
    const path = setting(key, `PG${key.toUpperCase()}`);
    try {
      return path === undefined || path === "system" ? undefined : readFileSync(path);
    } catch {
      throw refuse(`cannot read the file that \`${key}\` names`, "a relative path starts at the current directory");
    }
  };

  const mode = sslMode(url);
  const attempts = Object.hasOwn(ATTEMPTS, mode) ? ATTEMPTS[mode] : undefined;
  if (!attempts) {
    const key = url.has("ssl") && !url.has("sslmode") ? "ssl" : "sslmode";
    const values = Object.keys(key === "ssl" ? { ...SSL_FLAGS, ...ATTEMPTS } : ATTEMPTS);
    throw refuse(`unknown \`${key}\``, `expected one of ${values.join(", ")}`);
  }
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
  if (url.get("gssencmode") === "require")
    throw refuse("`gssencmode=require` is not supported", "use `sslmode=require`");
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

/** The `sslmode` that a URL comes to, in whichever driver's words it asks for TLS. */
export function sslMode(url: UrlParameters): string {
  const ssl = url.get("ssl")?.toLowerCase() ?? "false";
  const flagged = Object.hasOwn(SSL_FLAGS, ssl) ? SSL_FLAGS[ssl] : ssl;
  const stated = url.get("sslmode") || process.env.PGSSLMODE;
  // Prisma's way to ask that the certificate be checked.
  if (url.get("sslaccept") === "strict" && stated !== "disable") return "verify-full";
  return stated || (url.get("sslrootcert") === "system" ? "verify-full" : (flagged ?? ssl));
}
