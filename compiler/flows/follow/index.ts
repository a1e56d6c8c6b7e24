// What a flow gains under `runtime.follow`, besides the origins that its own steps write: follow.sql, which takes back
// what a changed record made, the tables that this needs, and the sources' publications.

export { followWorkTables, originColumns } from "./follow-tables.js";
export { planFollow } from "./plan-follow.js";
export { emitPublications } from "./publications.js";
