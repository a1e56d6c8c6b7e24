import { errorNumber, type Session, type TextRow } from "../connect/index.js";

const SYNTAX_ERROR = 1064;

/** A place between two transactions. */
export interface Place {
  readonly file: string;
  readonly offset: number;
}

export interface Position extends Place {
  /** Which server began the file, and when. Another server has files of the same names, and so has a log that was reset. */
  readonly stamp: string;
}

/** Negative if `a` is the earlier. */
export function comparePlaces(a: Place, b: Place): number {
  const numberOf = ({ file }: Place): number => Number(file.slice(file.lastIndexOf(".") + 1));
  return numberOf(a) - numberOf(b) || a.offset - b.offset;
}

/** Where the log ends, and whether the server leaves some databases out of it. */
export async function endOfLog(session: Session): Promise<Place & { readonly isFiltered: boolean }> {
  const older = (): Promise<TextRow[]> => session.query("SHOW MASTER STATUS");
  const rows = session.isMariadb
    ? older()
    : session.query("SHOW BINARY LOG STATUS").catch((error: unknown) => {
        if (errorNumber(error) !== SYNTAX_ERROR) throw error;
        return older();
      });
  const [[file, offset, only, ignored] = []] = await rows;
  if (!file) throw new Error("its binlog is switched off");
  return { file, offset: Number(offset), isFiltered: Boolean(only) || Boolean(ignored) };
}
