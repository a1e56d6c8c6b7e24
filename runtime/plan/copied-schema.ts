/**
 * What tables declare besides their columns' types: keys, indexes, checks, defaults and triggers, a line each. Lines are
 * only compared and shown. None holds a trigger's text, which may have a secret in it.
 */
export type Declarations = readonly { readonly table: string; readonly lines: readonly string[] }[];

/** A source whose schema `init` copied, with each table that the project reads as it was then. */
export interface CopiedSchema {
  readonly connection: string;
  readonly tables: Declarations;
}

/** How the line of a trigger begins. */
export const TRIGGER_LINE = "TRIGGER ";
