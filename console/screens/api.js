/** @import { Schema } from "../manage/schema.js" */
import { call, download, ROOT } from "../app/api.js";
import { recall } from "../app/credentials.js";
import { session } from "../app/session.js";
import { schemaReader } from "../manage/schema.js";
import { fill, h, stylesheet } from "../parts/dom.js";
import { contains } from "../parts/fields.js";
import { label } from "../parts/format.js";
import { badge, button, code, empty, page } from "../parts/page.js";

await stylesheet("manage");

/** @typedef {{description?: string, content?: Record<string, {schema?: Schema}>}} Content */
/**
 * @typedef {object} Operation
 * @property {string[]} tags
 * @property {string} summary
 * @property {{name: string, in: string, required: boolean, schema: Schema}[]} parameters
 * @property {Content} [requestBody]
 * @property {Record<string, Content>} responses
 * @property {unknown[]} security
 */
/** @typedef {Operation & {method: string, path: string}} Route */
/** @typedef {{paths: Record<string, Record<string, Operation>>, components: {schemas: Record<string, Schema>}}} Described */
/** @typedef {ReturnType<typeof schemaReader>} Reader */

/** @type {Record<string, import("../parts/page.js").Tone>} */
const TONES = { GET: "info", POST: "good", PUT: "warn", DELETE: "bad" };

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
/** @param {Content} [of] */
const jsonOf = (of) => of?.content?.["application/json"]?.schema;

/** The shell fills in a credential, so that none is on the screen. */
function credentials() {
  const { users, enabled } = session.system.auth;
  if (users) return ['-H "Authorization: Bearer $FIKO_TOKEN"'];
  const name = recall("user");
  return [enabled && '-H "X-Fiko-Auth: $FIKO_API_KEY"', name && `-H ${quoted(`X-Fiko-User: ${name}`)}`];
}

/**
 * @param {Route} route
 * @param {Reader} reader
 */
function curl({ method, path, parameters, requestBody, responses, security }, reader) {
  const needed = parameters.filter((each) => each.in === "query" && each.required);
  const query = needed.map(({ name }, at) => `${at ? "&" : "?"}${name}=${name.toUpperCase()}`).join("");
  const body = jsonOf(requestBody);
  const words = [
    "curl",
    method !== "GET" && `-X ${method}`,
    quoted(ROOT + path.replace(/{(\w+)}/g, (_, name) => name.toUpperCase()) + query),
    ...(security.length ? credentials() : []),
    body && `-H 'Content-Type: application/json' -d ${quoted(JSON.stringify(reader.example(body)))}`,
    responses[200]?.content?.["application/zip"] && "-o answer.zip",
  ];
  return words.filter(Boolean).join(" ");
}

/**
 * @param {Route} route
 * @param {Reader} reader
 */
function explained(route, reader) {
  /** @type {(title: string, schema?: Schema) => HTMLElement} */
  const part = (title, schema) => h("div", null, h("h3", null, title), schema && reader.fields(schema));
  const { parameters, requestBody, responses } = route;
  const properties = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
  const required = parameters.filter((each) => each.required).map((each) => each.name);
  const answers = Object.entries(responses).map(([status, answer]) =>
    status === "default"
      ? h("details", null, h("summary", { class: "muted" }, "An error"), reader.fields(jsonOf(answer) ?? {}))
      : part(`${status} ${answer.description}`, jsonOf(answer)),
  );
  return h(
    "div",
    { class: "stack" },
    code(curl(route, reader)),
    parameters.length > 0 && part("Parameters", { properties, required }),
    requestBody && part("Body", jsonOf(requestBody)),
    answers,
  );
}

/**
 * @param {Route} route
 * @param {Reader} reader
 */
function entry(route, reader) {
  const { method, path, summary } = route;
  const words = h("span", { class: "grow" }, h("code", null, path), h("small", { class: "muted" }, summary));
  const element = h("details", { class: "route" }, h("summary", null, badge(method, TONES[method]), words));
  element.addEventListener("toggle", () => element.append(explained(route, reader)), { once: true });
  return { element, group: route.tags[0], text: `${method} ${path} ${summary} ${route.tags}` };
}

export default async function show() {
  const { paths, components } = /** @type {Described} */ (/** @type {unknown} */ (await call("GET /api/openapi.json")));
  const reader = schemaReader(components.schemas);
  const entries = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => entry({ ...each, path, method: method.toUpperCase() }, reader)),
  );
  const search = h("input", { type: "search", placeholder: "Search routes", "aria-label": "Search routes" });
  const list = h("div", { class: "stack" });
  function narrow() {
    const found = entries.filter(({ text }) => search.value.split(" ").every((word) => contains(text, word)));
    const groups = [...new Set(found.map((each) => each.group))].map((group) => {
      const routes = found.filter((each) => each.group === group).map((each) => each.element);
      return h("section", { class: "stack tight" }, h("h2", null, label(group)), h("div", { class: "routes" }, routes));
    });
    fill(list, groups.length ? groups : empty({ icon: "search", title: "No route matches", text: "Try other words." }));
  }
  search.addEventListener("input", narrow);
  narrow();
  const actions = button("openapi.json", () => download("GET /api/openapi.json", {}, "openapi.json"), {
    icon: "download",
  });
  const about = `The ${entries.length} REST routes of this server. In a curl line, replace the capitals in the address and each “...”.`;
  return page({ title: "API reference", about, actions }, search, list);
}
