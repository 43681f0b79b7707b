// A tool's arguments: a field for each property of its schema, or plain JSON.

import { fill, h } from "./dom.js";

function checkJSON(text, what) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`${what} must be JSON: ${error.message}`);
  }
  // What was typed is sent, since parsing rounds large numbers.
  return text;
}

// field returns a property's control, and a function that gives its value as JSON text, or "" if it is left out.
function field(name, schema, required) {
  const hint = schema.default === undefined ? undefined : String(JSON.stringify(schema.default));
  const choices = Array.isArray(schema.enum) ? schema.enum : schema.type === "boolean" && [true, false];
  if (choices) {
    const options = choices.map((choice) => h("option", { value: JSON.stringify(choice) }, typeof choice === "string" ? choice : JSON.stringify(choice)));
    const select = h("select", { name, required }, h("option", { value: "" }, hint && `default: ${hint}`), options);
    return [select, () => select.value];
  }
  const input = h("textarea", { name, rows: 1, placeholder: hint ?? (["string", "number", "integer"].includes(schema.type) ? "" : "JSON"), spellcheck: "false" });
  if (schema.type === "string") return [input, () => (input.value || required ? JSON.stringify(input.value) : "")];
  input.required = required;
  return [input, () => input.value.trim() && checkJSON(input.value.trim(), name)];
}

// newArguments returns the controls for a schema, and a function that gives the arguments as JSON text or throws.
export function newArguments(inputSchema) {
  const fields = Object.entries(inputSchema?.properties ?? {}).map(([name, given]) => {
    const schema = given ?? {};
    const required = Boolean(inputSchema.required?.includes(name));
    const [control, value] = field(name, schema, required);
    const label = h("label", null,
      h("span.headline", null, h("code", null, name), h("span.faint", null, [schema.type, required && "required"].flat().filter((word) => typeof word === "string").join(" · "))),
      control, typeof schema.description === "string" && h("span.faint.wrap", null, schema.description));
    return { name, label, value };
  });
  const fromFields = () => `{${fields.map(({ name, value }) => value() && `${JSON.stringify(name)}: ${value()}`).filter(Boolean).join(", ")}}`;
  const raw = h("textarea.raw", { rows: 5, "aria-label": "Arguments, as JSON", spellcheck: "false" });
  const asJSON = h("input", { type: "checkbox", onchange: draw });
  const element = h("div.stack");

  function draw() {
    if (!asJSON.checked) return fill(element, fields.length ? fields.map(({ label }) => label) : h("p.faint", null, "This tool declares no arguments."));
    try {
      raw.value = fromFields();
    } catch {
      raw.value ||= "{}";
    }
    fill(element, raw, h("details", null, h("summary", null, "Schema"), h("pre", null, JSON.stringify(inputSchema, null, 2))));
  }
  draw();
  return { element, mode: h("label.check", null, asJSON, "JSON"), value: () => (asJSON.checked ? checkJSON(raw.value.trim() || "{}", "The arguments") : fromFields()) };
}
