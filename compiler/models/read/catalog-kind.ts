import type { Located } from "../../syntax/diagnostics/index.js";
import { child, entriesOf, itemsOf, numberAt, stringAt, type YamlNode } from "../../syntax/yaml/index.js";
import type { CanonicalField, Catalog, DateDimension, FxRates, Recipe } from "./catalog.js";
import {
  type DocumentKind,
  type DocumentReader,
  located,
  nameAt,
  namesAt,
  nodeAt,
  optional,
  placeOf,
  sortedEntries,
  textAt,
  wordAt,
} from "./document-reader.js";
import { METRIC_TEMPLATE_SCHEMA } from "./metric-schema.js";
import { readMetric } from "./metric-set-kind.js";
import * as is from "./schema-parts.js";

const RECIPE = is.record(
  { id: is.TEXT, requires: is.setOf(is.TEXT, 1) },
  { expr: is.EXPRESSION, types: is.mapOf(is.TEXT, is.TYPE) },
);

const CANONICAL_FIELD = is.record(
  { entity: is.IDENT, type: is.TYPE },
  {
    description: { type: "string" },
    unit: is.oneWordOf(["currency", "count"]),
    tax_basis: is.oneWordOf(["net", "gross", "unknown"]),
    currency: is.CURRENCY,
    recipes: is.described("Ways to compute the field, best first. A mapping picks one.", is.listOf(RECIPE)),
  },
);

const FX_COLUMNS = ["from", "to", "rate", "valid_from", "valid_to"];
const YEAR = is.wholeNumber(1, 9999);

export const CATALOG: DocumentKind<Catalog> = {
  versionKey: "catalog_version",
  title: "catalog",
  schema: is.record(
    { catalog_version: is.VERSION, vertical: is.TEXT },
    {
      canonical_fields: is.mapOf(is.MEMBER, CANONICAL_FIELD),
      canonical_relationships: is.listOf(
        is.record({ from: is.IDENT, to: is.IDENT, via: is.TEXT, cardinality: is.CARDINALITY }),
      ),
      metric_templates: is.mapOf(is.TEXT, METRIC_TEMPLATE_SCHEMA),
      date_dimension: is.record({ start_year: YEAR, end_year: YEAR }, { name: is.IDENT, grain: is.oneWordOf(["day"]) }),
      fx_rates: is.described(
        "A table of exchange rates that you keep in the silver schema, and the names of its columns.",
        is.record({ relation: is.IDENT, ...Object.fromEntries(FX_COLUMNS.map((role) => [role, is.TEXT])) }),
      ),
    },
  ),
  read: (root, reader) => ({
    ...placeOf(nodeAt(root, "catalog_version")),
    vertical: textAt(root, "vertical").value,
    canonicalFields: new Map(
      sortedEntries(root, "canonical_fields").map(([name, node]) => [name.value, readField(name, node, reader)]),
    ),
    canonicalRelationships: itemsOf(child(root, "canonical_relationships")).map((node) => ({
      from: textAt(node, "from").value,
      to: textAt(node, "to").value,
      via: textAt(node, "via").value,
      cardinality: wordAt(node, "cardinality"),
    })),
    metricTemplates: new Map(
      sortedEntries(root, "metric_templates").map(([name, node]) => [name.value, readMetric(name, node, reader)]),
    ),
    dateDimension: optional(root, "date_dimension", (node) => readDateDimension(node, reader)),
    fxRates: optional(root, "fx_rates", (node) => readFxRates(node, reader)),
  }),
};

function readField(name: Located<string>, node: YamlNode, reader: DocumentReader): CanonicalField {
  const recipes = itemsOf(child(node, "recipes"));
  reader.distinct(
    recipes.map((recipe) => textAt(recipe, "id")),
    "recipe",
  );
  return {
    ...placeOf(name),
    name: name.value,
    entity: textAt(node, "entity").value,
    type: reader.type(textAt(node, "type")),
    description: stringAt(node, "description")?.value,
    unit: optional(node, "unit", () => wordAt<"currency" | "count">(node, "unit")),
    taxBasis: optional(node, "tax_basis", () => wordAt<"net" | "gross" | "unknown">(node, "tax_basis")),
    currency: stringAt(node, "currency")?.value,
    recipes: recipes.map((recipe) => readRecipe(recipe, reader)),
  };
}

function readRecipe(node: YamlNode, reader: DocumentReader): Recipe {
  const id = textAt(node, "id");
  const requires = namesAt(node, "requires").map((name) => name.value);
  const expr = stringAt(node, "expr");
  if (!expr && requires.length > 1) {
    reader.refuse(id, "a recipe that requires several names needs an `expr`", "say how they combine");
  }
  const types = entriesOf(child(node, "types")).map(({ key }) => {
    if (!requires.includes(key.value)) reader.refuse(key, `\`${key.value}\` is not under \`requires\``);
    return [key.value, located(key, reader.type(textAt(nodeAt(node, "types"), key.value)))] as const;
  });
  return { ...placeOf(id), id: id.value, requires, expr: expr && reader.expression(expr), types: new Map(types) };
}

function readDateDimension(node: YamlNode, reader: DocumentReader): DateDimension {
  const [startYear = 0, endYear = 0] = [numberAt(node, "start_year"), numberAt(node, "end_year")];
  if (startYear > endYear) reader.refuse(nodeAt(node, "end_year"), "`end_year` is before `start_year`");
  const name = nameAt(node, "name");
  return { ...placeOf(node), name: name ? reader.identifier(name) : "dim_date", startYear, endYear };
}

function readFxRates(node: YamlNode, reader: DocumentReader): FxRates {
  reader.distinct(
    FX_COLUMNS.map((role) => textAt(node, role)),
    "column",
  );
  const name = (key: string): string => reader.identifier(textAt(node, key));
  return {
    relation: name("relation"),
    from: name("from"),
    to: name("to"),
    rate: name("rate"),
    validFrom: name("valid_from"),
    validTo: name("valid_to"),
  };
}
