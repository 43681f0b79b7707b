// What the servers of this suite list. SEED chooses other mutations.

// The server writes this text as one Latin-1 byte.
export const LATIN1 = "<latin1>";

const object = (properties, more) => ({ type: "object", properties, ...more });
const text = { type: "string" };
const icons = [{ src: "data:image/png;base64,AA==", mimeType: "image/png", sizes: ["48x48"], theme: "dark" }];
const described = { title: "Title", description: "Café 🙂", icons, _meta: { "example.com/a": 1 } };
const annotations = { audience: ["user"], priority: 0.5, lastModified: "2025-01-12T15:00:58Z" };

// Every member is optional, so that the empty result satisfies it.
const rich = object(
  {
    word: { type: "string", pattern: "^(?!-)[\\p{L}\\-]+(?<n>a)\\k<n>$", minLength: 1, format: "email" },
    count: { type: ["integer", "null"], minimum: 0, exclusiveMaximum: 10, multipleOf: 2 },
    list: { type: "array", items: { $ref: "#/$defs/node" }, uniqueItems: true },
    either: { anyOf: [{ enum: ["a", "b"] }, { const: 1 }], not: { type: "boolean", nullable: true } },
    map: { type: "object", patternProperties: { "^x-": text }, additionalProperties: false, required: ["x-a"] },
  },
  { $defs: { node: object({ next: { $ref: "#/$defs/node" } }) } },
);

const hints = { title: "Title", readOnlyHint: true, openWorldHint: false };
export const good = {
  tools: [
    { name: "rich", ...described, inputSchema: rich, outputSchema: rich, annotations: hints, execution: {} },
    { name: "named", inputSchema: object({}), outputSchema: object({}, { $id: "https://example.com/good" }) },
  ],
  prompts: [{ name: "ask", ...described, arguments: [{ name: "a", description: "A", required: true }] }],
  resources: [{ uri: "good://a", name: "a", ...described, mimeType: "text/plain", size: 1, annotations }],
  resourceTemplates: [{ uriTemplate: "good://{a}", name: "a", ...described, mimeType: "text/plain", annotations }],
};

const output = (member, more) => ({ outputSchema: object({ a: member }, more) });
const mendable = [
  ...["(?P<n>a)", "(?i)a", "[", "a{2,1}", "\\_", "[\\w-.]", "\\p{Nope}", "a\\Z", "\\1", "{"].map((pattern) =>
    output({ type: "string", pattern }),
  ),
  ...["#/$defs/absent", "https://example.com/absent", "#absent", "#/%", "#/properties/a"].map(($ref) =>
    output({ $ref }),
  ),
  ...[{ type: "whatever" }, { enum: [] }, { nullable: true }, { id: "a" }, { required: true }].map((a) => output(a)),
  output(true),
  output(null),
  output({ minimum: 0, exclusiveMinimum: true }),
  output({ $async: true, type: "string" }),
  output({ $anchor: "1 2" }),
  output({ type: "string", formatMinimum: "a" }),
  output(text, { $id: "urn:example:same", required: [] }),
  output({ type: "number" }, { $id: "urn:example:same" }),
  output({ $id: "urn:example:same", type: "null" }),
  output(text, { $id: 7 }),
  output(text, { $defs: { b: { $id: "urn:example:b" }, c: { $id: "urn:example:b", type: "null" } } }),
  { outputSchema: { type: "array" } },
  { outputSchema: [] },
  { description: `caf${LATIN1}` },
  { description: "half \ud83d" },
  { description: ["a"], title: 7, icons: [{}, "a"], _meta: [] },
  { annotations: { readOnlyHint: "yes" }, execution: { taskSupport: "never" } },
  { inputSchema: [] },
  { inputSchema: { type: "object", properties: [], required: null } },
  { inputSchema: object({ a: true, b: "string", c: { type: "array" } }) },
  { inputSchema: { oneOf: [object({ a: text }, { required: ["a"] }), object({ b: text })] } },
  { inputSchema: object({ a: text }, { allOf: [{ required: ["a"] }], anyOf: [{}] }) },
];

export const mended = mendable.map((members, i) => ({ name: `mended${i}`, inputSchema: object({}), ...members }));
export const hidden = [
  { name: "odd_key", inputSchema: object({ "filter[a]": text }) },
  { name: "no_object", inputSchema: text },
];
// Each of these tools returns the structuredContent that it is given.
export const echo = { name: "echo", inputSchema: object({}) };
const echoOpen = { ...echo, name: "echo_open", outputSchema: { type: "object", properties: { a: {} } } };
const echoStrict = { ...echo, name: "echo_strict", outputSchema: { ...echoOpen.outputSchema, required: ["a"] } };

export const bad = {
  tools: [...mended, ...hidden, echo, echoOpen, echoStrict, 7, null, { name: `caf${LATIN1}` }],
  prompts: [
    { name: "mended", description: null, arguments: [{ name: "a", required: "true", description: `${LATIN1}` }] },
    { name: "hidden", arguments: ["a"] },
  ],
  resources: [
    { uri: "bad://mended", size: "12", annotations: { priority: 7, audience: ["robot"], lastModified: "today" } },
    { name: "hidden" },
  ],
  resourceTemplates: [{ uriTemplate: "bad://{mended}", name: 7, mimeType: null }, { uriTemplate: 7, name: "hidden" }],
};

let state = Number(process.env.SEED ?? 1);
function pick(choices) {
  state = (state * 48271) % 2147483647;
  return choices[state % choices.length];
}

const oddValues = [null, true, false, 0, -1.5, "", "x", "(", "#", "\udc00", LATIN1, [], [null], ["x"], {}, { type: 1 }];
const oddKeys = ["$ref", "$id", "$anchor", "$schema", "id", "type", "nullable", "items", "oneOf", "if", "dependencies"];
const patternParts = [..."()[]{}|*+?^$-\\,1ab", "\\d", "\\b", "\\u{41}", "\\x4", "(?:", "(?<=", "{1,2}", "\\p{Lu}"];
const isContainer = (value) => typeof value === "object" && value !== null;
const containers = (value) => (isContainer(value) ? [value, ...Object.values(value).flatMap(containers)] : []);

// mutate returns a copy of an item in which one member is replaced, removed or added.
function mutate(item) {
  const copy = JSON.parse(JSON.stringify(item));
  const parent = pick(containers(copy));
  const isAdded = !Array.isArray(parent) && pick([true, false, false]);
  const key = isAdded ? pick(oddKeys) : pick(Object.keys(parent));
  parent[key] = pick([...oddValues, undefined]);
  return copy;
}

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const patterns = times(300, () => times(pick([1, 2, 3, 4, 5]), () => pick(patternParts)).join(""));
export const mutants = {
  tools: [
    ...times(400, (i) => mutate({ ...good.tools[0], name: `m${i}` })),
    ...patterns.map((pattern, i) => ({ name: `p${i}`, inputSchema: object({}), ...output({ pattern }) })),
  ],
  prompts: times(100, (i) => mutate({ ...good.prompts[0], name: `m${i}` })),
  resources: times(100, (i) => mutate({ ...good.resources[0], uri: `mutant://${i}` })),
  resourceTemplates: times(100, (i) => mutate({ ...good.resourceTemplates[0], uriTemplate: `mutant://${i}/{a}` })),
};
