// The editor of the mcp section: problems at their lines, the plan, and the rollout.

import * as api from "./api.js";
import { $, fill, h, plural, toast } from "./dom.js";
import { linkTo, state } from "./state.js";

const checkDelayMs = 300;
const text = $("text");
const verbs = { start: "Start", replace: "Replace", refilter: "Update in place", stop: "Stop" };
const outcomes = { pending: ["busy", "Rolling out"], done: ["good", "Done"], failed: ["bad", "Failed"] };

// base is the draft as the controller gave it. seenHash is that of the state when the editor last caught up with it.
let base;
let seenHash;
// invalid and conflict forbid saving. work is what the editor waits for, if anything.
let invalid = false;
let conflict = false;
let work = "";
let checking;
let following;

const dirty = () => Boolean(base) && text.value !== base.text;
const mayEdit = () => Boolean(base) && state.viewer.mayEdit && !state.readOnly;

function drawControls() {
  const idle = dirty() && !work;
  text.readOnly = !mayEdit() || Boolean(work);
  $("discard").disabled = !idle;
  $("save").disabled = $("publish").disabled = !idle || !mayEdit() || invalid || conflict;
  $("conflict").hidden = !conflict;
  const label = work || (!mayEdit() ? "Read-only" : dirty() ? "Unsaved changes" : "No unsaved changes");
  if ($("editor-state").textContent !== label) $("editor-state").textContent = label;
}

function drawNumbers() {
  const count = text.value.split("\n").length;
  if (+$("numbers").dataset.count === count) return;
  $("numbers").dataset.count = count;
  $("numbers").textContent = Array.from({ length: count }, (_, i) => i + 1).join("\n");
}

function goTo(line) {
  const start = text.value.split("\n", line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start);
  text.scrollTop = (line - 1) * parseFloat(getComputedStyle(text).lineHeight) - text.clientHeight / 2;
}

function showProblems(errors, warnings = []) {
  const all = [...errors.map((p) => ({ ...p, tone: "bad" })), ...warnings.map((p) => ({ ...p, tone: "warn" }))];
  invalid = errors.length > 0;
  text.ariaInvalid = String(invalid);
  $("problems").hidden = all.length === 0;
  fill($("problems"),
    h("h2", null, [errors.length && plural(errors.length, "error"), warnings.length && plural(warnings.length, "warning")].filter(Boolean).join(", ")),
    h("ul.entries", null, all.map(({ tone, line, path, message, remedy }) =>
      h("li", null,
        h("div.headline", null, line && h(`button.tag.${tone}`, { type: "button", onclick: () => goTo(line) }, `Line ${line}`), h("code.faint", null, path)),
        h("div.wrap", null, message, remedy && h("span.faint", null, `; ${remedy}`))))));
  fill($("marks"), all.filter(({ line }) => line).map(({ tone, line }) => {
    const mark = h(`div.${tone}`);
    mark.style.setProperty("--line", line);
    return mark;
  }));
}

function showPlan(title, steps, note, cautions = []) {
  fill($("plan"), h("h2", null, title), note && h("p.faint.wrap", null, note), cautions.map((caution) => h("p.notice.warn", null, caution)),
    h("ul.entries", null, steps.map(({ server, action, fields, outcome, message }) =>
      h("li", { "data-outcome": outcome },
        h("div.headline", null,
          h(`span.tag.${action}`, null, verbs[action]), outcome && action !== "stop" ? h("a.name", { href: linkTo(server) }, server) : h("b.name", null, server),
          outcome && h(`span.state.end.${outcomes[outcome][0]}`, null, outcomes[outcome][1])),
        fields && h("div.faint", null, fields.join(", ")),
        message && h("div.message", null, message)))));
}

const showNoPlan = () => showPlan("Plan", [], "Edit the section to see what would start, be replaced or stop.");

async function load() {
  checking?.abort();
  [seenHash, conflict, work] = [state.configHash, false, "Loading…"];
  drawControls();
  try {
    base = await api.get("config");
    const { selectionStart, scrollTop } = text;
    text.value = base.text;
    Object.assign(text, { selectionStart, selectionEnd: selectionStart, scrollTop });
    showProblems([]);
  } catch (error) {
    [base, text.value] = [undefined, ""];
    showProblems([{ message: error.message, remedy: "this page can edit the config once it can be read" }]);
    // The controller was not reached, so the next update tries again.
    if (error.status !== 400) seenHash = undefined;
  }
  work = "";
  drawNumbers();
  drawControls();
  if (mayEdit()) check();
}

async function check() {
  checking?.abort();
  const { signal } = (checking = new AbortController());
  await new Promise((resolve) => setTimeout(resolve, checkDelayMs));
  try {
    const { errors, warnings, changes, logouts } = await api.post("config/check", { text: text.value, baseHash: base?.baseHash }, signal);
    conflict = false;
    showProblems(errors, warnings);
    const cautions = logouts.map((name) => `Saving ends the OAuth login of ${name}.`);
    if (dirty() && invalid) showPlan("Plan", [], "There is none until the errors are corrected.");
    else if (dirty()) showPlan("Plan", changes, changes.length ? "" : "No running server is affected.", cautions);
  } catch (error) {
    if (signal.aborted) return;
    if (error.type === "conflict") conflict = dirty();
    else showProblems([{ message: error.message }]);
  }
  drawControls();
}

function showRollout({ warnings, steps }, publish) {
  const count = (outcome) => steps.filter((step) => step.outcome === outcome).length;
  if (!publish) showPlan("Saved", [], "The controller follows the files, and applies the change.", warnings);
  else if (count("pending")) showPlan("Publishing…", steps, "", warnings);
  else if (count("failed")) showPlan(`Saved, but ${plural(count("failed"), "server")} failed`, steps, "", warnings);
  else showPlan("Published", steps, steps.length ? "" : "No running server was affected.", warnings);
}

async function save(publish) {
  checking?.abort();
  following?.abort();
  const { signal } = (following = new AbortController());
  work = "Saving…";
  drawControls();
  let written = false;
  try {
    for await (const line of api.lines("POST", "config/save", { text: text.value, baseHash: base.baseHash, publish }, signal)) {
      if (!dirty() || !written) showRollout(line, publish);
      if (!written) {
        written = true;
        await load();
      }
    }
  } catch (error) {
    if (signal.aborted) return;
    if (!written) work = "";
    if (error.type === "conflict") conflict = true;
    else toast(error.message, "bad");
    drawControls();
    if (error.status === 400) check();
  }
}

export function draw() {
  if (seenHash !== state.configHash && !work) {
    seenHash = state.configHash;
    if (dirty()) check();
    else if (base?.baseHash !== seenHash) load();
  }
  drawControls();
}

text.oninput = () => {
  if (!dirty()) showNoPlan();
  drawNumbers();
  drawControls();
  check();
};
text.onscroll = () => ($("gutter").style.translate = $("marks").style.translate = `0 ${-text.scrollTop}px`);
text.onkeydown = (event) => {
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $("save").click();
  } else if (event.key === "Enter" && !event.isComposing && !text.readOnly) {
    event.preventDefault();
    const before = text.value.slice(0, text.selectionStart);
    const line = before.slice(before.lastIndexOf("\n") + 1);
    // Unlike setRangeText, this can be undone.
    document.execCommand("insertText", false, `\n${line.match(/^ */)[0]}${/[{[]$/.test(line) ? "  " : ""}`);
  }
};
$("discard").onclick = $("take-latest").onclick = () => load().then(showNoPlan);
$("save").onclick = () => save(false);
$("publish").onclick = () => save(true);
addEventListener("beforeunload", (event) => dirty() && event.preventDefault());
showNoPlan();
