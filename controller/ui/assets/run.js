// The form that runs a tool, and what came of it.

import * as api from "./api.js";
import { canFrame, mountApp } from "./app.js";
import { duration, fill, h } from "./dom.js";
import { newArguments } from "./form.js";
import { linkTo, state } from "./state.js";

// Text past this many characters is left out of a block, which would take a browser seconds to lay out.
const maxShown = 200_000;
const pictures = ["image/png", "image/jpeg", "image/gif", "image/webp"];

const output = (text) =>
  h("pre.output", { tabindex: 0 }, text.slice(0, maxShown), text.length > maxShown && h("span.faint", null, `\n… ${text.length - maxShown} more characters; openclaw mcp call prints them all`));

function block(content) {
  if (content?.type === "image" && pictures.includes(content.mimeType)) return h("img.output", { alt: "The tool's image", src: `data:${content.mimeType};base64,${content.data}` });
  return output(typeof content?.text === "string" ? content.text : JSON.stringify(content, null, 2));
}

const notice = (tone, message) => h(`p.notice.${tone}`, null, message);

// raw is the result as the server wrote it. One that comes back from an app's lease has neither that nor a time.
function resultView({ content, isError }, raw, ms) {
  const blocks = Array.isArray(content) ? content : [];
  return [
    h("div.headline", null, h(`span.state.${isError ? "bad" : "good"}`, null, isError ? "The tool reported an error" : "Result"), raw && h("span.faint", null, duration(ms))),
    blocks.map(block),
    raw && h("details", { open: blocks.length === 0 }, h("summary", null, "Raw result"), output(raw)),
  ];
}

// newRunner returns a server's workbench, which lasts until left aborts. query may name an app's view to show again.
export function newRunner(server, query, left) {
  const [title, description, fields, mode, result, stage, trouble] = ["h2", "p.description.wrap", "div", "span", "div.stack.result", "div.stage", "div"].map((kind) => h(kind));
  const agent = h("input", { placeholder: "default", value: query.get("agent") ?? "", size: 10 });
  const submit = h("button.primary", null, "Run");
  const cancel = h("button", { type: "button", hidden: true, onclick: () => running.abort() }, "Cancel");
  const form = h("form.stack", { hidden: true, onsubmit: run }, title, description, fields,
    h("div.actions", null, mode, h("label.check.end", null, "As agent", agent), cancel, submit));
  const blank = h("p.blank", null, "Choose a tool to run it.");
  let tool, args, running, app;

  function setApp(view) {
    app?.close();
    app = view && mountApp(view);
    fill(trouble);
    if (app) stage.append(app.element);
  }

  function setAddress(more) {
    history.replaceState(null, "", linkTo(server, { tool: tool.ownName, ...more }));
  }

  function choose(next, byHand) {
    if (JSON.stringify(next) === JSON.stringify(tool)) return;
    [tool, args] = [next, newArguments(next.inputSchema)];
    fill(title, h("code", null, tool.name));
    fill(description, tool.description);
    fill(fields, args.element);
    fill(mode, args.mode);
    [form.hidden, blank.hidden] = [false, true];
    if (!byHand) return;
    setAddress();
    setApp();
    fill(result);
    form.scrollIntoView({ block: "nearest" });
  }

  async function run(event) {
    event.preventDefault();
    if (running) return;
    running = new AbortController();
    const [start, ran, agentId] = [performance.now(), tool, agent.value.trim()];
    setApp();
    fill(result, h("span.state.busy", null, "Running"));
    draw();
    try {
      const body = `${JSON.stringify({ server, tool: ran.name, agentId }).slice(0, -1)},"args":${args.value()}}`;
      // Leaving the view does not cancel a call.
      const answer = await api.post("run", body, running.signal);
      if (left.aborted) return;
      fill(result, resultView(JSON.parse(answer.result), answer.result, Math.round(performance.now() - start)), answer.appError && notice("warn", answer.appError));
      if (answer.app) {
        setAddress({ tool: ran.ownName, view: answer.app.id, ...(agentId && { agent: agentId }) });
        // A page from before the sandbox opened may not frame it. A new one may, and finds the view by its address.
        if (canFrame(answer.app)) setApp(answer.app);
        else location.reload();
      }
    } catch (error) {
      fill(result, notice("bad", running.signal.aborted ? "Cancelled. The call may have run." : error.message));
    }
    running = undefined;
    draw();
  }

  async function restore(view) {
    try {
      const restored = await api.post("apps/view", { view, agentId: agent.value }, left);
      if (restored.result) fill(result, resultView(restored.result));
      if (canFrame(restored)) setApp(restored);
      else fill(trouble, notice("warn", "This page may not frame the sandbox. Behind a proxy, set mcp.apps.sandboxOrigin."));
    } catch (error) {
      fill(trouble, notice("warn", error.message));
    }
  }

  function draw() {
    submit.disabled = Boolean(running) || !state.viewer.mayRun;
    submit.title = state.viewer.mayRun ? "" : "Running a tool takes the scope operator.write";
    cancel.hidden = !running;
    if (app && !state.apps) setApp();
  }

  left.addEventListener("abort", () => setApp());
  if (query.has("view")) restore(query.get("view"));
  result.ariaLive = "polite";
  return { element: h("div.panel.padded.stack.runner", null, blank, form, stage, trouble, result), choose, draw };
}
