import { Option } from "commander";
import { repeated } from "./command.js";

export const flowOption = new Option("--flow <name>", "only this flow; may be repeated").argParser(repeated);
