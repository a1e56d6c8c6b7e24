import { once } from "node:events";
import { connect, createSecureServer } from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { createCertificate } from "../support/certificate.js";
import { createProject } from "../support/project.js";
import { createCluster, server, useTemporal } from "./cluster.js";

const API_KEY = "key-of-the-harbour-master";
const UNAUTHENTICATED = 16;

useTemporal();

/** TLS in front of the server, which wants the client's certificate, the API key and a header of its own. */
async function startGate() {
  const files = createProject();
  const [own, client] = [createCertificate(files.dir, "server"), createCertificate(files.dir, "client")];
  const behind = connect(`http://${server.address}`);
  const gate = createSecureServer({ ...own, ca: client.cert, requestCert: true });
  gate.on("stream", (stream, headers) => {
    stream.on("error", () => {});
    if (headers.authorization !== `Bearer ${API_KEY}` || headers["x-berth"] !== "seven") {
      const refusal = { "grpc-status": UNAUTHENTICATED, "grpc-message": `refused ${headers.authorization}` };
      return stream.respond({ "content-type": "application/grpc", ...refusal }, { endStream: true });
    }
    const call = behind.request({ ...headers, ":scheme": "http" }).on("error", () => {});
    let trailers;
    call.on("trailers", (sent) => (trailers = sent));
    call.on("response", (response) => {
      const isWhole = "grpc-status" in response;
      if (!stream.destroyed) stream.respond(response, { endStream: isWhole, waitForTrailers: !isWhole });
      if (!isWhole) call.pipe(stream);
    });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers ?? {})).on("close", () => call.close());
    stream.pipe(call);
  });
  await once(gate.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    gate.close();
    behind.destroy();
  });
  const env = {
    TEMPORAL_API_KEY: API_KEY,
    TEMPORAL_GRPC_META_X_BERTH: "seven",
    TEMPORAL_TLS_SERVER_NAME: "localhost",
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.path("server.crt"),
    TEMPORAL_TLS_CLIENT_CERT_PATH: files.path("client.crt"),
    TEMPORAL_TLS_CLIENT_KEY_DATA: String(client.key),
  };
  const cluster = await createCluster(
    {
      app: "CREATE TABLE berths (id int PRIMARY KEY); INSERT INTO berths VALUES (1), (2)",
      flows: "  - {name: berths, from: app.berths, sink: warehouse, to: {berths: {columns: '*'}}}",
      runtime: "",
    },
    `127.0.0.1:${gate.address().port}`,
  );
  return { cluster, env, files };
}

test("a run and its worker use TLS, a client certificate, an API key and headers", async () => {
  const { cluster, env } = await startGate();
  cluster.startWorker(env);
  const { exit, output } = await cluster.ferryc(`run ${cluster.flags}`, env);
  expect(exit, output).toBe(0);
  expect(await cluster.rows("TABLE berths")).toEqual(["1", "2"]);
});

test("a wrong key, authority or namespace is said before any write, and no key is shown", async () => {
  const { cluster, env, files } = await startGate();
  const faults = [
    { fault: { TEMPORAL_API_KEY: "key-of-a-stowaway" }, message: /refused Bearer \*\*\*/ },
    { fault: { TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.path("client.crt") }, message: /certificate/i },
    { fault: { TEMPORAL_NAMESPACE: "nowhere" }, message: /nowhere.* not found/ },
  ];
  const tries = faults.flatMap(({ fault, message }) =>
    ["run", "worker"].map(async (command) => {
      const { exit, output } = await cluster.ferryc(`${command} ${cluster.flags}`, { ...env, ...fault });
      expect.soft(exit, output).toBe(5);
      expect.soft(output).toMatch(message);
      expect.soft(output).not.toMatch(/key-of-|\n +at /);
    }),
  );
  await Promise.all(tries);
  expect(await cluster.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")).toEqual([]);
});
