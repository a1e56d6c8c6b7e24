const STYLES = { bold: "1", dim: "2", red: "1;31", green: "32", yellow: "1;33", blue: "34" } as const;

export type Style = keyof typeof STYLES;

export type Paint = (style: Style, text: string) => string;

export type ColorChoice = "auto" | "always" | "never";

/** Colours text for one stream, or leaves it alone. */
export function painter(choice: ColorChoice, stream: NodeJS.WriteStream): Paint {
  const automatic = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  const enabled = choice === "auto" ? automatic : choice === "always";
  return (style, text) => (enabled ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);
}
