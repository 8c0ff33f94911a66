"""How each client is started, and what a model says to use its tools. Each method gives a list of steps."""

import json

from tests.real_clients.harness import PROJECT


def use(tool, args):
    return [{"tool": tool, "args": args}]


def say(text):
    return [{"text": text}]


class Client:
    program = source = ""  # Its name in the rig, and in our history.
    folder = "one"
    approval = ()  # The options that let it run commands and edit files.
    command = "/vault:plan"  # As history shows it.
    has_cues = True
    saves_unasked = True  # `install` can approve `vault_capture`.
    expands_workflows = True  # Without a terminal too.

    def turn(self, prompt, options):
        """The rig's arguments for one turn."""
        return ["--prompt", prompt, "--", *options]

    def workflow(self, name, request):
        """The prompt and the options that call it up."""
        return f"/vault:{name} {request}", ()

    def tool(self, name, **args):
        """Call one of ours."""
        return use(name, args)

    def _wait_for(self, text):
        """Some clients call the model before their servers are up, and this model takes no time to think."""
        return [step | {"until": text} for step in self.shell("sleep 0.5")]

    def shell(self, command):
        raise NotImplementedError

    def edit(self, path, old, new):
        """`path` is relative to the project; `old` and `new` are whole lines."""
        raise NotImplementedError


class ClaudeCode(Client):
    program, source = "claude", "claude-code"

    def tool(self, name, **args):
        name = f"mcp__agentvault__{name}"
        return use("ToolSearch", {"query": f"select:{name}"}) + use(name, args)

    def shell(self, command):
        return use("Bash", {"command": command})

    def edit(self, path, old, new):
        file = {"file_path": f"{PROJECT}/{path}"}
        return use("Read", file) + use("Edit", file | {"old_string": old, "new_string": new})

    def subagent(self, prompt):
        kind = {"subagent_type": "general-purpose", "run_in_background": False}
        return use("Agent", {"description": "Help", "prompt": prompt, **kind})


class Codex(Client):
    program = source = "codex"
    command = "$vault-plan"

    def _call(self, name, args):
        return use("exec", f"text(await tools.{name}({json.dumps(args)}));")

    def workflow(self, name, request):
        return f"$vault-{name} {request}", ()

    def tool(self, name, **args):
        return self._wait_for("mcp__agentvault") + self._call(f"mcp__agentvault__{name}", args)

    def shell(self, command):
        return self._call("exec_command", {"cmd": command})

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return self._call("apply_patch", patch)


class OpenCode1(Client):
    program = source = "opencode"

    def workflow(self, name, request):
        return request, ("--command", f"vault:{name}")

    def shell(self, command):
        return use("bash", {"command": command, "description": "Run it"})

    def edit(self, path, old, new):
        file = {"filePath": f"{PROJECT}/{path}"}
        return use("read", file) + use("edit", file | {"oldString": old, "newString": new})


class OpenCode2(Client):
    program = source = "opencode"
    folder = "two"

    def tool(self, name, **args):
        code = f"return await tools.agentvault.{name}({json.dumps(args)})"
        return self._wait_for("tools.agentvault") + use("execute", {"code": code})

    def shell(self, command):
        return use("shell", {"command": command})

    def edit(self, path, old, new):
        return use("read", {"path": path}) + use("edit", {"path": path, "oldString": old, "newString": new})


class Pi(Client):
    program = source = "pi"

    def shell(self, command):
        return use("bash", {"command": command})

    def edit(self, path, old, new):
        return use("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})


class Gemini(Client):
    program = source = "gemini"
    approval = ("--approval-mode", "yolo")

    def shell(self, command):
        return use("run_shell_command", {"command": command})

    def edit(self, path, old, new):
        change = {"instruction": "Change it", "old_string": old, "new_string": new}
        return use("replace", {"file_path": path, **change})


class WithSkills(Client):
    def workflow(self, name, request):
        return f"/vault-{name} {request}", ()


class Copilot(WithSkills):
    program = source = folder = "copilot"
    approval = ("--allow-tool", "shell", "--allow-tool", "write")
    command = "/vault-plan"
    saves_unasked = expands_workflows = False

    def turn(self, prompt, options):
        return ["--", *options, "-p", prompt]  # The rig's own would approve every tool.

    def shell(self, command):
        return use("bash", {"command": command, "description": "Run it"})

    def edit(self, path, old, new):
        file = {"path": f"{PROJECT}/{path}"}
        return use("view", file) + use("edit", file | {"old_str": old, "new_str": new})


class Qwen(Client):
    program = source = folder = "qwen"
    approval = ("--yolo",)

    def turn(self, prompt, options):
        mode = () if "--yolo" in options else ("--approval-mode", "default")
        return ["--", "--auth-type", "openai", *mode, *options, "-p", prompt]

    def tool(self, name, **args):
        name = f"mcp__agentvault__{name}"
        return use("tool_search", {"query": f"select:{name}"}) + use(
            "tool_call", {"name": name, "arguments": args}
        )

    def shell(self, command):
        return use("run_shell_command", {"command": command})

    def edit(self, path, old, new):
        file = {"file_path": f"{PROJECT}/{path}"}
        return use("read_file", file) + use("edit", file | {"old_string": old, "new_string": new})


class Cline(WithSkills):
    program = source = folder = "cline"

    def shell(self, command):
        return use("run_commands", {"commands": [command]})

    def edit(self, path, old, new):
        file = {"path": f"{PROJECT}/{path}"}
        return use("read_files", {"files": [file]}) + use("editor", file | {"old_text": old, "new_text": new})


class Kilo(OpenCode1):
    program = source = folder = "kilo"
    approval = ("--auto",)

    def turn(self, prompt, options):
        return ["--", "run", *options, prompt]


class Goose(WithSkills):
    program = source = folder = "goose"
    command = "/vault-plan"
    has_cues = False

    def shell(self, command):
        return use("shell", {"command": command})

    def edit(self, path, old, new):
        return use("edit", {"path": f"{PROJECT}/{path}", "before": old, "after": new})


CLIENTS = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "opencode-1": OpenCode1(),
    "opencode-2": OpenCode2(),
    "pi": Pi(),
    "gemini": Gemini(),
    "copilot": Copilot(),
    "qwen": Qwen(),
    "cline": Cline(),
    "kilo": Kilo(),
    "goose": Goose(),
}
WITH_CUES = [name for name, client in CLIENTS.items() if client.has_cues]
