import type { Changes } from "../../../records/index.js";
import { keyFieldsOf } from "../../../records/rows/index.js";
import type { Session } from "../connect/index.js";
import { cascadeFinder } from "./cascades.js";
import { checkServer } from "./checks.js";
import { Decoder, HEARTBEATS, type LoggedTable, type Scope } from "./decoder.js";
import { type Followed, lostLog } from "./followed.js";
import { untilReadable } from "./gate.js";
import { valueReader } from "./key-values.js";
import { comparePlaces, endOfLog, type Position } from "./position.js";
import { eventsFrom, FORMAT_DESCRIPTION } from "./stream.js";

const IDLE_PART_MS = 1000;

/** As `ChangeLog.read`. A part may also have the first keys of the transaction that begins at its position. */
export async function* readChanges(followed: Followed, from: Position, signal: AbortSignal): AsyncGenerator<Changes> {
  const { server } = followed;
  const { scope, isMariadb, clockAheadMs } = await server.lookUp(async (session) => ({
    scope: await scopeOf(followed, session),
    isMariadb: session.isMariadb,
    clockAheadMs: 1000 * Number((await session.query("SELECT UNIX_TIMESTAMP(NOW(3))"))[0]?.[0]) - Date.now(),
  }));
  const decoder = new Decoder(scope, from);
  let given = { position: from, at: 0 };
  let [isSameLog, writtenAt] = [false, 0];
  for await (const events of eventsFrom(server, from, signal)) {
    for (const event of events) {
      if (event.type === FORMAT_DESCRIPTION && !isSameLog) {
        isSameLog = event.stamp === from.stamp;
        if (!isSameLog)
          throw lostLog(
            server,
            `${from.file} is not the file that was being read, as on another server or after a reset`,
          );
      }
      decoder.read(event);
      if (decoder.isStale) decoder.refresh(await server.lookUp((session) => scopeOf(followed, session)));
      writtenAt = Math.max(writtenAt, 1000 * event.seconds);
    }
    const { position } = decoder;
    const hasCaughtUp = position !== given.position && HEARTBEATS.includes(events.at(-1)!.type);
    if (!isSameLog || !(decoder.hasChanges || hasCaughtUp || Date.now() - given.at >= IDLE_PART_MS)) continue;

    const { logged, ...changes } = decoder.take();
    if (logged) await untilReadable(server, isMariadb, logged, signal);
    const isAtEnd = comparePlaces(position, await server.lookUp(endOfLog)) >= 0;
    const behindMs = isAtEnd ? 0 : Math.max(0, Math.round(Date.now() + clockAheadMs - writtenAt));
    given = { position, at: Date.now() };
    yield { ...changes, position: JSON.stringify(position), behindMs };
  }
}

/** Today's catalog serves for older events too, since any `ALTER` in between has its table read again. */
async function scopeOf(followed: Followed, session: Session): Promise<Scope> {
  const { server, inputs } = followed;
  const settings = await checkServer(server, session);
  const [found, cascadesInto] = [await followed.tables(session, inputs), cascadeFinder(followed, session, settings)];
  const tables: LoggedTable[] = [];
  for (const input of inputs) {
    const table = found.get(input.entity);
    const readers = input.key.map((name) => {
      const column = table?.key.find((each) => each.name === name);
      return column && valueReader(column);
    });
    tables.push({
      entity: input.entity,
      fields: keyFieldsOf(input),
      ...(readers.every((each) => each !== undefined) && { readers }),
      causes: table ? (await cascadesInto(table)).causes : [],
    });
  }
  return {
    database: server.database,
    tables,
    foldsNames: settings.get("lower_case_table_names") !== "0",
    isSynced: settings.get("sync_binlog") === "1",
  };
}
