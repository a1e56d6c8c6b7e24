// What follows from a resolved flow's expressions: which columns are staged, which fields a dead letter keeps, what
// must be worked out beforehand, and whether the flow is within its limits. Each is a pure function of the IR, built on `fieldsRead`.

export { driverFieldsOf } from "./driver-fields.js";
export { expressionsOf } from "./expressions.js";
export { checkIdTags } from "./id-tags.js";
export { type Layout, layoutOf } from "./layout.js";
export { checkLimits } from "./limits.js";
export { checkNewFields } from "./new-fields.js";
export { keyColumnOf, takesOnlyKey } from "./record-key.js";
export { lastIdIn, type WorkedOut, workedOutIn } from "./worked-out.js";
export { checkTagsAgree } from "./tag-agreement.js";
