import { canConvert, DECIMAL, isAssignable, isNumber, modelTypeName } from "../../../core/types/index.js";
import { suggest } from "../../../syntax/diagnostics/index.js";
import { childrenOf, type Expr } from "../../../syntax/grammar/index.js";
import { checkExpression, checkMeanings, nameOf, namesIn } from "../expressions/index.js";
import { type CanonicalField, type MacroMapping, placeOf, type Recipe, type RecipeMapping } from "../../read/index.js";
import { bindStep } from "./bind-step.js";
import type { Field } from "./entity.js";
import { type BronzeTable, type ComputedValue, pathType } from "./feed.js";
import type { Resolver } from "./resolver.js";

export interface FieldSite {
  readonly entity: string;
  readonly field: Field;
  readonly table?: BronzeTable;
}

const NUMBER_FUNCTIONS = ["abs", "round", "ceil", "floor", "trunc", "power", "signum"];
const CHOICE_FUNCTIONS = ["coalesce", "nullif", "greatest", "least"];

/** Checks the recipe that a mapping recorded. The compiler never picks one itself. */
export function resolveRecipe(mapped: RecipeMapping, site: FieldSite, resolver: Resolver): ComputedValue | undefined {
  const { field, table } = site;
  const canonicals = resolver.documents.catalog?.canonicalFields;
  const canonical = field.canonical && canonicals?.get(field.canonical.value);
  if (!field.canonical) {
    return resolver.refuse(
      "ResolutionError",
      mapped.recipe,
      `\`${field.name}\` has no recipes`,
      "link it to the catalog with `canonical:`",
    );
  }
  const recipe = canonical && chosenRecipe(mapped, canonical, resolver);
  if (!canonical || !recipe) return undefined;

  const expr = recipe.expr ?? { ...placeOf(recipe), kind: "path", steps: recipe.requires, text: recipe.id };
  const numbers = new Set(namesUnderArithmetic(expr, recipe.expr !== undefined && isNumber(field.type)));
  const outside = namesIn(expr).filter(({ value }) => !recipe.requires.includes(value));
  for (const name of outside) {
    const refusal = numbers.has(name.value) ? "UntypedRecipeOperand" : "MissingReference";
    resolver.refuse(
      refusal,
      name,
      `\`${name.value}\` is not under the recipe's \`requires\``,
      suggest(name.value, recipe.requires),
    );
  }
  if (outside.length > 0) return undefined;
  checkGrain(mapped, recipe, canonical, site.entity, resolver);
  resolver.diagnostics.push(...checkMeanings(expr, (name) => canonicals?.get(name)));

  const operands = new Map(
    [...mapped.from].map(([name, path]) => {
      const declared = recipe.types.get(name)?.value ?? canonicals?.get(name)?.type;
      const undeclared = numbers.has(name) ? DECIMAL : recipe.expr ? pathType(table, path) : field.type;
      return [name, { path, type: declared ?? undeclared }];
    }),
  );
  const { typed, diagnostics } = checkExpression(expr, (name) => operands.get(name)?.type);
  resolver.diagnostics.push(
    ...diagnostics.map((found) => ({
      ...found,
      help: `${found.help ?? "check it"}, or say an operand's type under \`types\``,
    })),
  );
  if (!typed) return undefined;
  if (!canConvert(typed.type, field.type)) {
    const message = `the recipe gives ${modelTypeName(typed.type)}, which cannot be cast to ${modelTypeName(field.type)}`;
    return resolver.refuse("TypeCheckError", mapped.recipe, message);
  }
  return castable(
    { kind: "computed", operands, formula: { recipe: typed }, type: typed.type, direct: mapped.direct },
    site,
    resolver,
  );
}

export function resolveMacro(mapped: MacroMapping, site: FieldSite, resolver: Resolver): ComputedValue | undefined {
  const body = bindStep({ step: mapped.step, as: "macro", parameters: mapped.parameters }, resolver);
  const type = body?.manifest.outputs[0]?.produces[0]?.type;
  if (!body || !type) return undefined;
  const { accepts } = body.manifest;
  const operands = new Map(
    accepts.flatMap((accepted) => {
      const path = mapped.from.get(accepted.name);
      return path ? [[accepted.name, { path, type: accepted.type }] as const] : [];
    }),
  );
  if (operands.size !== accepts.length || operands.size !== mapped.from.size) {
    const names = accepts.map(({ name }) => `\`${name}\``).join(", ") || "nothing";
    return resolver.refuse(
      "StepError",
      mapped.step,
      `\`${mapped.step.value}\` accepts ${names}`,
      "bind exactly that under `from`",
    );
  }
  if (!isAssignable(type, site.field.type)) {
    const message = `the macro gives ${modelTypeName(type)}, and \`${site.field.name}\` is ${modelTypeName(site.field.type)}`;
    return resolver.refuse("TypeCheckError", mapped.step, message);
  }
  return castable({ kind: "computed", operands, formula: { macro: body }, type }, site, resolver);
}

function castable(value: ComputedValue, { field, table }: FieldSite, resolver: Resolver): ComputedValue | undefined {
  const casts = [...value.operands.values(), ...(value.direct ? [{ path: value.direct, type: field.type }] : [])];
  const unfit = casts.find(({ path, type }) => !canConvert(pathType(table, path), type));
  if (!unfit) return value;
  const [from, to] = [modelTypeName(pathType(table, unfit.path)), modelTypeName(unfit.type)];
  return resolver.refuse(
    "TypeCheckError",
    unfit.path,
    `\`${unfit.path.text}\` is ${from}, which cannot be cast to ${to}`,
  );
}

function chosenRecipe(mapped: RecipeMapping, canonical: CanonicalField, resolver: Resolver): Recipe | undefined {
  const id = mapped.recipe;
  const recipe = canonical.recipes.find((known) => known.id === id.value);
  if (!recipe) {
    const known = canonical.recipes.map((other) => other.id);
    return resolver.refuse(
      "ResolutionError",
      id,
      `\`${canonical.name}\` has no recipe \`${id.value}\``,
      suggest(id.value, known),
    );
  }
  if (recipe.requires.length === mapped.from.size && recipe.requires.every((name) => mapped.from.has(name)))
    return recipe;
  const message = `\`${id.value}\` requires ${recipe.requires.join(", ")}, and is given ${[...mapped.from.keys()].join(", ") || "nothing"}`;
  return resolver.refuse("ResolutionError", id, message, "bind exactly those names under `from`");
}

function checkGrain(
  mapped: RecipeMapping,
  recipe: Recipe,
  canonical: CanonicalField,
  entity: string,
  resolver: Resolver,
): void {
  const { catalog, entities } = resolver.documents;
  // A project may call the catalog's entity by another name.
  const own = entities.entities.some(({ name }) => name === canonical.entity) ? [entity] : [entity, canonical.entity];
  for (const name of recipe.requires) {
    const home = catalog?.canonicalFields.get(name)?.entity;
    if (home === undefined || own.includes(home)) continue;
    const message = `the recipe reads \`${name}\`, a value per \`${home}\`, which would be counted again for each \`${entity}\``;
    resolver.refuse(
      "GrainMismatch",
      mapped.recipe,
      message,
      `allocate it to \`${entity}\` at the source, or use it in a metric on \`${home}\``,
    );
  }
}

function isArithmetic(expr: Expr): boolean {
  if (expr.kind === "call") return NUMBER_FUNCTIONS.includes(expr.name);
  return (expr.kind === "binary" || expr.kind === "unary") && ["+", "-", "*", "/", "%"].includes(expr.operator);
}

/** The names that must be numbers: those computed with, compared with a number, or chosen as one. */
function namesUnderArithmetic(expr: Expr, isNumber: boolean): string[] {
  if (expr.kind === "path") return isNumber ? [nameOf(expr)] : [];
  const children = childrenOf(expr);
  const isChoice = expr.kind === "call" && CHOICE_FUNCTIONS.includes(expr.name);
  const results = expr.kind === "case" ? [...expr.arms.map(({ result }) => result), expr.otherwise] : [];
  const areAlike = isChoice || ["binary", "between", "in", "distinct"].includes(expr.kind);
  const meetsNumber = areAlike && children.some((child) => child.kind === "number" || isArithmetic(child));
  return children.flatMap((child) =>
    namesUnderArithmetic(
      child,
      isArithmetic(expr) || meetsNumber || (isNumber && (isChoice || results.includes(child))),
    ),
  );
}
