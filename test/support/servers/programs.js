// The launchers are plain JavaScript so that the benchmark, which no test runner compiles, can use them too.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, statSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { delimiter, join } from "node:path";

function pathFolders() {
  return [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
}

/** The first folder, of `folders` and then of PATH, that holds all of `programs`. */
export function findFolder(programs, folders = []) {
  return [...folders, ...pathFolders()].find(
    (folder) => folder && programs.every((program) => existsSync(join(folder, program))),
  );
}

/** Whether a test is skipped for want of one of these. In CI none is, so it fails instead. */
export function skipsWithout(...found) {
  return !found.every(Boolean) && process.env.CI !== "true";
}

/** Where a program that is installed for the tests is kept between runs. */
export function cachedFolder(name) {
  // Not under the home directory: Postgres will not run as root, and the user it runs as cannot enter root's.
  const cache = join(tmpdir(), `ferryc-programs-${userInfo().username}`);
  mkdirSync(cache, { recursive: true, mode: 0o755 });
  if (process.getuid && statSync(cache).uid !== process.getuid()) throw new Error(`${cache} belongs to another user`);
  return join(cache, name);
}

/** The `bin` of these conda-forge packages, installed once into a cache; nothing if micromamba is not there. */
export function condaFolder(name, packages, program) {
  const prefix = cachedFolder(name);
  if (!existsSync(join(prefix, "bin", program))) {
    if (!findFolder(["micromamba"])) return undefined;
    console.error(`Installing ${packages.join(" and ")} from conda-forge into ${prefix}`);
    const channel = ["--override-channels", "-c", "conda-forge"];
    execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, ...channel, ...packages], {
      stdio: ["ignore", 2, 2],
    });
  }
  return join(prefix, "bin");
}

/** Where `postgres`, `initdb`, `psql` and `pg_dump` are, if they can be had. */
export function postgresFolder() {
  const configured = spawnSync("pg_config", ["--bindir"], { encoding: "utf8" }).stdout?.trim();
  return (
    findFolder(["postgres", "initdb"], [process.env.FERRYC_TEST_POSTGRES_BIN, configured]) ??
    condaFolder("postgres", ["postgresql"], "initdb")
  );
}

/** The same for Postgres 18, which has values and constraints that older versions lack. */
export function postgres18Folder() {
  return process.env.FERRYC_TEST_POSTGRES_18_BIN || condaFolder("postgres-18", ["postgresql=18"], "initdb");
}

/** Where `mongod` is, if it can be had. From conda-forge, `mongodump` and `mongoexport` come with it. */
export function mongoFolder() {
  return (
    findFolder(["mongod"], [process.env.FERRYC_TEST_MONGO_BIN]) ??
    condaFolder("mongo", ["mongodb=8.0", "mongo-tools"], "mongod")
  );
}

/** Where Temporal's command line is, if it can be had. */
export function temporalFolder() {
  return findFolder(["temporal"]) ?? condaFolder("temporal", ["temporalio-cli"], "temporal");
}

/** Where MariaDB's `mariadbd` is, if it is installed. */
export function mariadbFolder() {
  return findFolder(["mariadbd"], [process.env.FERRYC_TEST_MARIADB_BIN]);
}

/** Where MySQL's `mysqld` is, if it can be had. One on PATH may be MariaDB's under that name. */
export function mysqlFolder() {
  return process.env.FERRYC_TEST_MYSQL_BIN || condaFolder("mysql", ["mysql-server"], "mysqld");
}
