// What a database's catalog says: its tables and their types, drift from the lock, and the survey for `init`.

export { type Column, isPaddedInIndexOnly, sizesOf } from "./columns.js";
export { declarationsOf } from "./declarations.js";
export { discoverTable } from "./discover.js";
export { refuseUnfitTable } from "./refuse-unfit-table.js";
export { surveyDatabase } from "./survey.js";
export { Catalog, columnsNamed, type Table } from "./tables.js";
export { readsOnlyInnodb } from "./view-tables.js";
