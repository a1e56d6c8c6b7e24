// The SQL of `schema_data`: sequence positions, large objects and materialized views.
export { emitSchemaData, explainSchemaData } from "./emit-schema-data.js";
