// Connecting to a Postgres server, as a source or a sink: its URL, TLS, idle clients and silent connections.

export { openPostgresDatabase } from "./database.js";
export { openServer, type Server } from "./server.js";
export { sslMode } from "./client-configs.js";
export { type UrlParameters, urlParameters } from "./url-parameters.js";
