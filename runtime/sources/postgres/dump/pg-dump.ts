import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import type { Client } from "pg";
import { EXIT, FerryError, redact } from "../../../common/index.js";
import { quoteName, serverVersion } from "../../../postgres/index.js";
import { sslMode, type UrlParameters } from "../connect/index.js";

const MOST_BYTES = 256 * 2 ** 20;
const LOCK_WAIT_MS = 120_000;

/** The URL's parameters that libpq has too, with its variable for each. */
const VARIABLES = {
  options: "PGOPTIONS",
  connect_timeout: "PGCONNECT_TIMEOUT",
  channel_binding: "PGCHANNELBINDING",
  gssencmode: "PGGSSENCMODE",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
};

/** There is no `pg_dump` here that can read this server. */
export class DumpUnavailable extends Error {
  constructor(
    message: string,
    readonly help: string,
  ) {
    super(message);
  }
}

/**
 * The definitions that come before the rows and after them, as `client`'s transaction sees the database. Without
 * `schemas` they are all of it.
 */
export async function dumpSchema(
  client: Client,
  url: UrlParameters,
  schemas: readonly string[] | undefined,
): Promise<{ readonly preData: string; readonly postData: string }> {
  await refuseUnusable(client, url);
  const { rows } = await client.query<{ id: string }>("SELECT pg_export_snapshot() AS id");
  const options = [
    ..."--schema-only --no-blobs --no-publications --no-subscriptions --no-password --encoding=UTF8".split(" "),
    `--snapshot=${rows[0]?.id}`,
    `--lock-wait-timeout=${LOCK_WAIT_MS}`,
    "--exclude-table=*._ferry_*",
    // In quotes, a pattern is a plain name.
    ...(schemas ?? []).map((schema) => `--schema=${quoteName(schema)}`),
  ];
  const scratch = mkdtempSync(join(tmpdir(), "ferryc-"));
  try {
    const env = environment(client, url, scratch);
    const dump = (section: string): Promise<string> =>
      pgDump([...options, `--section=${section}`], env).catch((error: unknown) => {
        throw dumpFailed(error);
      });
    let preData = await dump("pre-data");
    // Its literals would have each backslash twice. This is asked for only if need be, since a pooler may refuse options.
    if (/^SET standard_conforming_strings = (\w+);/m.exec(preData)?.[1] === "off") {
      env.PGOPTIONS = `${env.PGOPTIONS ?? ""} -c standard_conforming_strings=on`;
      preData = await dump("pre-data");
    }
    return { preData, postData: await dump("post-data") };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function pgDump(options: readonly string[], env = process.env): Promise<string> {
  const { stdout } = await promisify(execFile)("pg_dump", options, { env, maxBuffer: MOST_BYTES });
  // There it writes every line feed as CRLF, those in a literal too.
  return process.platform === "win32" ? stdout.replaceAll("\r\n", "\n") : stdout;
}

async function refuseUnusable(client: Client, url: UrlParameters): Promise<void> {
  const needed = await serverVersion(client);
  const install = `install pg_dump ${needed} or later and put it on the PATH (the package is postgresql-client-${needed} on Debian and Ubuntu, and libpq in Homebrew)`;
  const version = /\) (\d+)/.exec(await pgDump(["--version"]).catch(() => ""))?.[1];
  if (version === undefined) throw new DumpUnavailable("there is no `pg_dump` that runs", install);
  if (Number(version) < needed)
    throw new DumpUnavailable(`\`pg_dump\` is version ${version}, and the source is Postgres ${needed}`, install);
  if (url.has("sslpassword")) {
    const message = "`pg_dump` takes `sslpassword` only on its command line, where others can read it";
    throw new DumpUnavailable(message, "give `init` an `sslkey` that needs no password");
  }
}

/** Has libpq connect where `client` has, and as safely. Other users of a machine cannot read an environment. */
function environment(client: Client, url: UrlParameters, scratch: string): NodeJS.ProcessEnv {
  const mode = sslMode(url);
  const env: NodeJS.ProcessEnv = {
    ...process.env,
    // The driver ignores these two, and they would lead elsewhere.
    PGSERVICE: undefined,
    PGHOSTADDR: undefined,
    PGHOST: client.host,
    PGPORT: String(client.port),
    PGUSER: client.user,
    PGDATABASE: client.database,
    PGPASSWORD: url.get("password") ?? process.env.PGPASSWORD,
    PGSSLMODE: mode === "no-verify" ? "require" : mode,
    PGAPPNAME: url.get("application_name") ?? "ferryc",
  };
  for (const [key, variable] of Object.entries(VARIABLES)) env[variable] = url.get(key) ?? env[variable];
  if ((env.PGSSLROOTCERT || "system") !== "system") return env;
  if (mode !== "verify-full") return { ...env, PGSSLROOTCERT: undefined };
  // libpq trusts no authority by default, and knows `system` only from version 16.
  const authorities = join(scratch, "authorities.pem");
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  const added = extra && existsSync(extra) ? readFileSync(extra, "utf8") : "";
  writeFileSync(authorities, [...rootCertificates, added].join("\n"));
  return { ...env, PGSSLROOTCERT: authorities };
}

function dumpFailed(error: unknown): FerryError {
  const { stderr, message } = error as Error & { readonly stderr?: string };
  const [said = ""] = (stderr?.trim() || message).split("\n", 1);
  return new FerryError({
    code: "F0415",
    exit: EXIT.refused,
    message: `pg_dump could not read the source's schema: ${redact(said.replace(/^pg_dump: (error: )?/, ""))}`,
    help: "its role needs SELECT on every table; pick the schemas that it may read with `--schema`, or do without the schema with `--rows-only`",
  });
}
