// dream's briefing and finish gate for DeepSeek Harness.
// `dream hook install` writes this file, and `dream hook uninstall` removes it.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";

const DREAM = ["dream"];
const TIMEOUT_MS = 30_000;

export const name = "dream-nudge";

export function apply(ctx) {
  const exchanges = new Map();
  // A resumed session is new to this process, and so is briefed again.
  const briefed = new Set();

  ctx.on("session/event", (session, event) => {
    try {
      if (isSummary(event)) briefed.delete(session.header.id);
      if (session.header.origin !== "subagent") follow(exchanges, session.header.id, event);
    } catch {
      // An event of an unknown shape must not disturb the session.
    }
  });

  ctx.on("agent/pre-step", async ({ agent, step, signal }, next) => {
    // Compaction happens inside `next`.
    const decision = await next();
    try {
      const { id, cwd, origin } = agent.session.header;
      const makesNoCall = decision.kind === "reject" || (step === 1 && decision.messages.length === 0);
      if (makesNoCall || origin === "subagent" || briefed.has(id)) return decision;
      const payload = { hook_event_name: "SessionStart", session_id: id, cwd };
      const text = (await ask(["prime", "--hook"], payload, signal)).hookSpecificOutput?.additionalContext;
      if (!signal.aborted) briefed.add(id);
      return text ? { ...decision, messages: [message(text), ...decision.messages] } : decision;
    } catch {
      return decision;
    }
  });

  ctx.on("agent/turn-stopping", async ({ agent, signal }) => {
    try {
      const { id, cwd } = agent.session.header;
      const exchange = exchanges.get(id);
      // Children have none, and neither has the step that our own message buys.
      if (!exchanges.delete(id)) return;
      const { prompt, ran } = exchange;
      const payload = { hook_event_name: "Stop", session_id: id, cwd, profile: profile(), prompt, ran };
      const { reason } = await ask(["hook", "stop"], payload, signal);
      if (reason) agent.steer(message(reason));
    } catch {
      // Whatever goes wrong, the turn ends as it would have.
    }
  });
}

function isSummary({ type, surfaceOp }) {
  return type === "user/message" && typeof surfaceOp === "object";
}

function message(text) {
  return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source: { kind: "plugin:dream" } };
}

// Keeps the owner's last words, and the git commands that have succeeded since.
function follow(exchanges, id, { type, data, surfaceOp }) {
  if (typeof surfaceOp === "object") return;
  if (type === "user/message" && data.source.kind === "user") {
    exchanges.set(id, { prompt: textOf(data.content), calls: new Map(), ran: [] });
  }
  const exchange = exchanges.get(id);
  if (!exchange) return;
  if (type === "tool/call") exchange.calls.set(data.callId, data.arguments);
  if (type === "tool/ptc-dispatch") note(exchange, data.arguments, data);
  if (type === "tool/result") {
    const result = "toolCallId" in data.message ? data.message : data.message.content[0];
    note(exchange, exchange.calls.get(result.toolCallId), result);
    exchange.calls.delete(result.toolCallId);
  }
}

function note(exchange, given, result) {
  const { command } = typeof given === "string" ? JSON.parse(given) : given;
  if (command?.includes("git") && !result.isError) {
    exchange.ran.push({ command, output: textOf(result.content).slice(-4000) });
  }
}

function textOf(content) {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

function profile() {
  const words = process.argv.slice(2).flatMap((word) => word.split("="));
  return words[words.indexOf("--profile") + 1] ?? "";
}

async function ask(words, payload, signal) {
  const answer = await new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, signal };
    const child = execFile(DREAM[0], [...DREAM.slice(1), ...words], options, (_error, output) => resolve(output));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ harness: "dsh", ...payload }));
  });
  return answer ? JSON.parse(answer) : {};
}
