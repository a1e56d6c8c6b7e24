import type { Options } from "ajv";

/** How a schema is read, whether it is compiled by the build or when it is first used. */
export const AJV_OPTIONS: Options = {
  strict: false,
  strictNumbers: true,
  ownProperties: true,
  validateFormats: false,
  addUsedSchema: false,
  inlineRefs: false,
  // Checking our own schemas against the meta-schema would only take time.
  meta: false,
  validateSchema: false,
};
