/** `pageCount`, `Page Count` and `HTTPStatus` become `page_count` and `http_status`. */
export function snakeCase(name: string): string {
  return name
    .replace(/(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu, "_")
    .toLowerCase()
    .split(/[^\p{L}\p{M}\d]+/u)
    .filter((word) => word !== "")
    .join("_");
}
