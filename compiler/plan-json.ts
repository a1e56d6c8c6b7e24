const MAX_INLINE = 100;

/** JSON for a file that is reviewed: indented, but with each short list or map on one line. */
export function planJson(value: unknown): string {
  return `${layOut(value, "", new Map())}\n`;
}

/** `labels` holds each key as it is written, since the same few come many times. */
function layOut(value: unknown, indent: string, labels: Map<string, string>): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const inner = `${indent}  `;
  const isList = Array.isArray(value);
  const members: string[] = [];
  let length = 0;
  for (const key of Object.keys(value)) {
    const member: unknown = Reflect.get(value, key);
    if (member === undefined) continue;
    if (!isList && !labels.has(key)) labels.set(key, `${JSON.stringify(key)}: `);
    const text = `${isList ? "" : labels.get(key)}${layOut(member, inner, labels)}`;
    members.push(text);
    length += text.length + 2;
  }
  const open = isList ? "[" : "{";
  const close = isList ? "]" : "}";
  if (length <= MAX_INLINE) return `${open}${members.join(", ")}${close}`;
  return `${open}\n${inner}${members.join(`,\n${inner}`)}\n${indent}${close}`;
}
