import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * Passes connections on to a port on loopback. `onPacket` is called after each packet from a client has been passed
 * on, which makes a clock that runs with ferryc's work and not with the machine's speed.
 */
export async function startRelay(port, onPacket) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.pipe(to);
      from
        .on("error", () => {})
        .on("close", () => {
          sockets.delete(from);
          to.destroySoon();
        });
    }
    client.on("data", (bytes) => onPacket({ bytes, loseAnswer: () => client.destroy() }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cutAll = () => sockets.forEach((socket) => socket.destroy());
  const close = () => {
    server.close();
    cutAll();
  };
  return { port: server.address().port, cutAll, close };
}
