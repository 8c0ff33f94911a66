export default function (pi) {
  // The briefing is part of the system prompt. It changes only with the session or after a
  // compaction, which keeps the provider's prompt cache valid.
  let briefing;

  const send = (ctx, name, fields) =>
    runHook({
      hook_event_name: name,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      ...fields,
    });
  const on = (name, handler) => pi.on(name, quiet(handler));

  on("session_start", (_event, ctx) => {
    // The event's reason is "startup" under --continue too, so look at the history.
    const resumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    briefing = send(ctx, "SessionStart", { source: resumed ? "resume" : "startup" });
  });

  on("before_agent_start", async (event, ctx) => {
    const brief = await briefing;
    const content = await send(ctx, "UserPromptSubmit", { prompt: event.prompt });
    return {
      systemPrompt: brief ? `${event.systemPrompt}\n\n${brief}` : undefined,
      message: content ? { customType: "agentvault", content, display: false } : undefined,
    };
  });

  // pi can add text only to a tool's result, so an edit is reported once it has run.
  on("tool_result", async ({ toolName, input, content, structuredContent, isError }, ctx) => {
    let text;
    if (toolName === "edit" || toolName === "write") {
      text = await send(ctx, "PreToolUse", {
        tool_name: toolName === "edit" ? "Edit" : "Write",
        tool_input: { file_path: input.path },
      });
    } else if (isError && (toolName === "bash" || toolName === "powershell")) {
      text = await send(ctx, "PostToolUseFailure", {
        tool_name: "Bash",
        tool_input: { command: input.command },
        error: content.map((part) => part.text ?? "").join("\n"),
      });
    }
    if (text) return { content: [...content, { type: "text", text }], structuredContent };
  });

  on("session_before_compact", async (_event, ctx) => {
    await send(ctx, "PreCompact");
  });

  on("session_compact", (_event, ctx) => {
    briefing = send(ctx, "SessionStart", { source: "compact" });
  });

  on("agent_settled", async (_event, ctx) => {
    await send(ctx, "Stop");
  });

  for (const [name, { description, prompt }] of Object.entries(SETTINGS.workflows)) {
    pi.registerCommand(name, {
      description,
      handler: quiet(async (args, ctx) => {
        pi.sendUserMessage(prompt.split("$ARGUMENTS").join(args), { deliverAs: "followUp" });
        if (ctx.hasUI) return;
        // Under -p, pi exits when this handler returns. Let the run start, then wait for its end.
        await new Promise((resolve) => setTimeout(resolve));
        await ctx.waitForIdle();
      }),
    });
  }
}
