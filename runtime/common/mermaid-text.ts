// Mermaid reads HTML, Markdown, `$$`, icons such as `fa:fa-user` and its own directives, such as `direction LR`,
// even inside quotes.
const MARKS = /["#&<>`|%*\\~]|\$(?=\$)|:(?! )|\](?=\()|_(?![\p{L}\p{N}])|^[-+]|(?<=^\d+)[.)]|(?<=direction)\s/gu;

/** One line of the user's text, to go between the quotes of a Mermaid label. */
export function mermaidText(line: string): string {
  return line.replace(MARKS, (mark) => `#${mark.charCodeAt(0)};`);
}
