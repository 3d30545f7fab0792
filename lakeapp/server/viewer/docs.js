// The OpenAPI description as a page, with a form to try each operation. Swagger's page would need the internet.

import { queryString, request, send } from "./api.js";
import { el, fill, table } from "./dom.js";

const SHOWN_LETTERS = 20000;
const main = document.querySelector("main");
const nameOf = (reference) => reference.split("/").at(-1);
const withCode = (text = "") => text.split("`").map((part, index) => (index % 2 ? el("code", {}, part) : part));

function typeOf(schema = {}) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  return schema.type === "array" ? `list of ${typeOf(schema.items)}` : (schema.type ?? "anything");
}

const fields = ({ properties = {} }) =>
  table(
    ["Field", "Type", "Meaning"],
    Object.entries(properties).map(([name, field]) => [
      el("code", {}, name),
      typeOf(field),
      withCode(field.description),
    ]),
  );

function operation(path, method, { description, parameters = [], requestBody, responses }, schemas) {
  const inputs = parameters.map(({ name, required, schema }) =>
    el("input", { name, required, ariaLabel: name, placeholder: schema.default ?? "" }),
  );
  const body = requestBody && schemas[nameOf(requestBody.content["application/json"].schema.$ref)];
  const editor =
    body && el("textarea", { rows: 7, ariaLabel: "Body", value: JSON.stringify(body.examples?.[0] ?? {}, null, 2) });
  const output = el("pre", { hidden: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    const given = (place) =>
      Object.fromEntries(
        inputs.filter((_, index) => parameters[index].in === place).map((input) => [input.name, input.value]),
      );
    const url = path.slice(1).replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(given("path")[name]));
    const answer = await send(method.toUpperCase(), url + queryString(given("query")), editor?.value).then(
      describe,
      (error) => error.message,
    );
    fill(output, answer.slice(0, SHOWN_LETTERS)).hidden = false;
  };
  const returned = responses[200]?.content?.["application/json"]?.schema;
  return el(
    "details",
    { open: path === "/api/sql" },
    el("summary", {}, el("b.method", {}, method), el("code", {}, path), el("span", {}, withCode(description))),
    el(
      "form",
      { onsubmit },
      inputs.length > 0 &&
        table(
          ["Parameter", "Type", "Meaning", "Value"],
          parameters.map((parameter, index) => [
            el("code", {}, parameter.name),
            typeOf(parameter.schema),
            withCode(parameter.description),
            inputs[index],
          ]),
        ),
      body && [fields(body), editor],
      el("div.row", {}, el("button.primary", {}, "Send"), returned?.$ref && `Returns ${typeOf(returned)}.`),
      output,
    ),
  );
}

async function describe(response) {
  const type = response.headers.get("Content-Type");
  if (type?.includes("json")) return `${response.status}\n${JSON.stringify(await response.json(), null, 2)}`;
  await response.body?.cancel();
  return `${response.status}\n${type ?? ""}`;
}

try {
  const {
    info,
    paths,
    components: { schemas },
  } = await request("GET", "openapi.json");
  fill(
    main,
    el("p", {}, withCode(info.description)),
    Object.entries(paths).map(([path, methods]) =>
      Object.entries(methods).map(([method, details]) => operation(path, method, details, schemas)),
    ),
    el("h2", {}, "Schemas"),
    Object.entries(schemas).map(([name, schema]) =>
      el("details", {}, el("summary", {}, el("code", {}, name), el("span", {}, schema.description)), fields(schema)),
    ),
  );
} catch (error) {
  fill(main, el("pre.error", {}, error.message));
}
