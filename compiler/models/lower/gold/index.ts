// Lowers marts, rollups, the calendar and the quality mart to relations, and measures to SQL.

export { CALENDAR_ROLE, calendarRelation, calendarTable } from "./calendar-relation.js";
export { clauseSql, type ColumnSql } from "./condition-sql.js";
export { describeQualityMart } from "./describe-quality-mart.js";
export { martRelation } from "./mart-relation.js";
export { aggregateSql, columnsOf, filteredValueSql, filterSql, measureSql, rowValueSql } from "./measure-sql.js";
export { mirrorSources } from "./mirror-sources.js";
export { qualityMart } from "./quality-mart.js";
export { rollupRelation } from "./rollup-relation.js";
