// Talking to Postgres, whatever its role: transactions with pinned settings, quoting, `COPY`, and what its errors mean.
export { advisoryKey } from "./advisory-key.js";
export { closeToOthers } from "./close-to-others.js";
export { awaitsData, copyIn } from "./copy-in.js";
export { copyOut } from "./copy-out.js";
export { createSchema } from "./create-schema.js";
export { databaseIdentity } from "./database-identity.js";
export { classifyError, errorMessage, sqlState } from "./errors.js";
export { hasTable } from "./has-table.js";
export { holdSequences, type ListedSequence, listSequences } from "./hold-sequences.js";
export { NeedsStaging } from "./needs-staging.js";
export { pipelines, type Pipelining, sendAhead, together } from "./pipelining.js";
export { quoteName, quoteRelation, quoteText } from "./quote.js";
export { RolledBackSession, withRolledBack } from "./rolled-back-session.js";
export { serverVersion } from "./server-version.js";
export { begin, localSettings, transaction, type TransactionOptions, withClient } from "./transaction.js";
export { readValueForms, type ValueForms } from "./value-forms.js";
export { END as ENDS_TRANSACTION, type StatementWatcher } from "./nested-client.js";
export { isSampling } from "./is-sampling.js";
