import type { Step } from "./step.js";

/** What a plan has under `runtime.follow`. All its flows write to one sink. */
export interface PlanFollow {
  /** The entities, as `<connection>.<entity>`, that are loaded at the start and again at cutover, and not followed. */
  readonly reload: readonly string[];
  /** One for each Postgres source of which any table is followed. */
  readonly publications: readonly PlanPublication[];
}

/** Its steps run on the source, with the connection's schema as `search_path`. */
export interface PlanPublication {
  readonly connection: string;
  /** Lowercase letters, digits and `_`, and at most 40 of them. */
  readonly name: string;
  /** Creates it without tables. */
  readonly create: Step;
  readonly tables: readonly { readonly entity: string; readonly add: Step }[];
}
