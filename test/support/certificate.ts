import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Writes `<name>.crt` and `<name>.key` into `folder`: a certificate for `localhost` that is its own authority. */
export function createCertificate(folder, name) {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`;
  const extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
  const output = `-keyout ${name}.key -out ${name}.crt`;
  execFileSync("openssl", `${request} ${extensions} ${output}`.split(" "), { cwd: folder, stdio: "ignore" });
  return { cert: readFileSync(join(folder, `${name}.crt`)), key: readFileSync(join(folder, `${name}.key`)) };
}
