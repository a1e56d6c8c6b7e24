import { Option } from "commander";
import { holdsConfig, SOURCE_VARIABLE } from "../../project/disk/index.js";
import { profile } from "../../project/profile.js";
import { EXIT, FerryError, printable } from "../../runtime/common/index.js";
import { profilePage } from "../../runtime/pages/index.js";
import { type Command, positiveInteger } from "../command.js";
import { CSV_FLAGS, type CsvFlags, csvOptions } from "../csv-flags.js";
import { profileAsText } from "../format-profile.js";
import { pageOption, savePage } from "../page-option.js";

export const command: Command<{ readonly from?: string; readonly sample?: number; readonly out?: string } & CsvFlags> =
  {
    options: [
      new Option("--from <url-or-dir>", "a directory of exports, a Postgres URL, or a MongoDB URL with its database"),
      new Option("--sample <n>", "read only the first so many records of each entity").argParser(positiveInteger),
      ...CSV_FLAGS,
      pageOption("also write a page with the findings, a diagram and every field"),
    ],
    examples: {
      "ferryc profile": `the project's sources, or outside a project the database that ${SOURCE_VARIABLE} names`,
      "ferryc profile --from ./exports --sample 10000": "a quick look at what mongoexport or mongodump wrote",
      "ferryc profile --out profile.html": "the same as a page, with a diagram of the references",
    },
    async run(cli, options) {
      const isInProject = options.from === undefined && holdsConfig(cli.configDir);
      const from = isInProject ? undefined : (options.from ?? process.env[SOURCE_VARIABLE]);
      if (!isInProject && !from) {
        const help = `run it in a project, export ${SOURCE_VARIABLE} with a Postgres or MongoDB URL, or give \`--from\` a directory of exports`;
        throw new FerryError({ code: "F0105", exit: EXIT.usage, message: "no source is given", help });
      }
      const csv = csvOptions(options);
      if (isInProject && Object.keys(csv).length > 0) {
        const [message, help] = [
          "the flags for CSV files need `--from`",
          "in a project, they are options of the connection",
        ];
        throw new FerryError({ code: "F0105", exit: EXIT.usage, message, help });
      }
      const onEntity = (name: string): void => cli.note(`reading ${printable(name)}`);
      const found = await profile({ from, csv, dir: cli.configDir, sample: options.sample, onEntity });
      cli.result(profileAsText(found, cli.paint), found);
      if (options.out !== undefined) await savePage(cli, options.out, await profilePage(found));
      return EXIT.done;
    },
  };
