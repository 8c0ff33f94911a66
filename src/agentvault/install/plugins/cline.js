// For Cline's command line, and for any other host of its plugins.
const OUR_TOOL = /^agentvault__/;
const BRIEFING = "save corrections with vault_capture.";
const CLINE_TIMEOUT_MS = 2700; // Cline counts a hook that takes three seconds as a failure.

// Cline may set a plugin up again without naming the session.
let session = "";
let cwd = process.cwd();

function send(snapshot, name, fields) {
  const agent_id = snapshot.parentAgentId ? snapshot.agentId : "";
  const session_id = session || snapshot.conversationId;
  return runHook({ hook_event_name: name, session_id, agent_id, cwd, ...fields });
}

function textOf(message) {
  const parts = message?.content ?? [];
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("\n");
}

/** Send the events in turn, and give what has been answered when the time is up. */
async function contextFor(snapshot, events) {
  const texts = [];
  let timer;
  let isLate = false;
  const sending = async () => {
    for (const [name, fields] of events) {
      if (!isLate) texts.push(await send(snapshot, name, fields));
    }
  };
  await Promise.race([sending(), new Promise((resolve) => (timer = setTimeout(resolve, CLINE_TIMEOUT_MS)))]);
  clearTimeout(timer);
  isLate = true;
  const appendContext = texts.filter(Boolean).join("\n\n");
  return appendContext ? { appendContext } : undefined;
}

/** Each of a call's commands or files, as an event with its fields. */
function eventsOf(tool, input, output) {
  const results = Array.isArray(output) ? output : [];
  if (tool === "run_commands") {
    return results.map(({ query, result, error, success }) => {
      const call = { tool_name: "Bash", tool_input: { command: query } };
      if (!success) return ["PostToolUseFailure", { ...call, error: result || error }];
      return ["PostToolUse", { ...call, tool_response: query?.includes("|") ? result : "" }];
    });
  }
  if (tool === "read_files") {
    const file_paths = results.map(({ query }) => query.replace(/:\d+-\w+$/, ""));
    return [["PreToolUse", { tool_name: "Read", tool_input: { file_paths } }]];
  }
  if (tool === "editor") return [["PreToolUse", { tool_name: "Edit", tool_input: { file_path: input.path } }]];
  const tool_input = tool === "apply_patch" ? { command: input.input ?? input } : {};
  return [["PreToolUse", { tool_name: tool, tool_input }]];
}

export default {
  name: "agentvault",
  manifest: { capabilities: ["hooks"] },
  setup(_, ctx) {
    session = ctx?.session?.sessionId ?? session;
    cwd = ctx?.cwd ?? ctx?.workspaceInfo?.rootPath ?? cwd;
  },
  hooks: {
    // A run is one prompt. The briefing stays among the messages until a compaction takes it out.
    beforeRun: quiet(({ snapshot }) => {
      const { messages } = snapshot;
      const events = [];
      if (!messages.some((message) => message.role === "user" && textOf(message).includes(BRIEFING))) {
        const isNew = !messages.some((message) => message.role === "assistant");
        events.push(["SessionStart", { source: isNew ? "startup" : "resume" }]);
      }
      const prompt = textOf(messages.at(-1)).replace(/<\/?user_(?:input|command)\b[^>]*>/g, "");
      if (!snapshot.parentAgentId) events.push(["UserPromptSubmit", { prompt }]);
      return contextFor(snapshot, events);
    }),
    // Cline's hub serves many projects, and starts every server in the folder of the first.
    beforeTool: quiet(({ toolCall, input }) =>
      OUR_TOOL.test(toolCall.toolName) ? { input: { ...input, [SETTINGS.folder_argument]: cwd } } : undefined,
    ),
    afterTool: quiet(({ snapshot, toolCall, input, result }) =>
      contextFor(snapshot, eventsOf(toolCall.toolName, input, result.output)),
    ),
    afterRun: quiet(({ snapshot }) => contextFor(snapshot, [["Stop"]])),
  },
};
