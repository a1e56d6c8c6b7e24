import { once } from "node:events";
import { connect, createServer } from "node:net";

/** The least time that a round trip takes, by which ferryc finds the server distant. */
const TICK_MS = 17;
/** A statement that waits for a lock must not hold back the answers to the others for ever. */
const MOST_TICKS_HELD = 30;

/** Calls `onMessage` with the type of each Postgres message. A client's first has none. */
function messageReader(isClient, onMessage) {
  let unread = Buffer.from(isClient ? "^" : "");
  return (bytes) => {
    unread = Buffer.concat([unread, bytes]);
    while (unread.length >= 5 && unread.length > unread.readUInt32BE(1)) {
      onMessage(String.fromCharCode(unread[0]));
      unread = unread.subarray(1 + unread.readUInt32BE(1));
    }
  };
}

/**
 * Stands in front of a Postgres, and counts the round trips that its clients wait for in turn. It holds back the answers
 * until the server has given all that were asked for, and then passes them on together, which is one round trip. So
 * the count does not depend on the server's speed.
 */
export async function distantRelay({ onTestFinished }, serverUrl) {
  const upstream = new URL(serverUrl);
  const links = new Set();
  const seen = { roundTrips: 0 };
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: upstream.hostname, port: Number(upstream.port), noDelay: true });
    const link = { client, held: [], unanswered: 0, awaitsCopy: false, isClosed: false };
    links.add(link);
    const asked = messageReader(true, (type) => {
      if ("^QS".includes(type)) link.unanswered += 1;
      if ("cf".includes(type)) link.awaitsCopy = false;
    });
    const answered = messageReader(false, (type) => {
      if (type === "Z") link.unanswered -= 1;
      if (type === "G") link.awaitsCopy = true;
    });
    client.on("data", asked).pipe(server);
    server.on("data", answered).on("data", (bytes) => link.held.push(bytes));
    server.on("close", () => (link.isClosed = true));
    client.on("close", () => server.destroy());
    for (const socket of [client, server]) socket.on("error", () => {});
  });
  let ticksHeld = 0;
  const clock = setInterval(() => {
    const all = [...links];
    ticksHeld = all.some(({ held, isClosed }) => held.length > 0 || isClosed) ? ticksHeld + 1 : 0;
    const isServerBusy = all.some(({ unanswered, awaitsCopy, isClosed }) => unanswered > 0 && !awaitsCopy && !isClosed);
    if (ticksHeld === 0 || (isServerBusy && ticksHeld < MOST_TICKS_HELD)) return;
    ticksHeld = 0;
    if (all.some(({ held }) => held.length > 0)) seen.roundTrips += 1;
    for (const link of all) {
      link.client.write(Buffer.concat(link.held.splice(0)));
      if (!link.isClosed) continue;
      link.client.end();
      links.delete(link);
    }
  }, TICK_MS);
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    clearInterval(clock);
    relay.close();
    for (const { client } of links) client.destroy();
  });
  /** The URL of one of the server's databases, by way of the relay. */
  const to = (url, changes = {}) =>
    Object.assign(new URL(url), { port: relay.address().port, search: "sslmode=disable", ...changes }).href;
  return { seen, to };
}
