"""The calls in a task, which a model makes natively or writes into its reply as XML."""

import re
from collections.abc import Iterator

from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, embedded_json
from agentvault.adapters.our_tools import with_our_server
from agentvault.adapters.records import Call, Edit
from agentvault.adapters.tools import absolute, make_call, make_call_as

_TOOLS = """
    access_mcp_resource act_mode_respond apply_diff apply_patch ask_followup_question attempt_completion
    browser_action codebase_search condense delete_file edit_file execute_command fast_edit_file
    fetch_instructions focus_chain generate_explanation generate_image insert_content
    list_code_definition_names list_files load_mcp_documentation new_rule new_task plan_mode_respond
    plan_mode_response read_file replace_in_file report_bug run_slash_command search_and_replace search_files
    summarize_task switch_mode update_todo_list use_mcp_tool use_skill use_subagents web_fetch web_search
    write_to_file
"""
_OPENING = re.compile(rf"<(thinking|think|{'|'.join(_TOOLS.split())})>")
_PARAMETER = re.compile(r"<(\w{1,40})>")
_MAY_QUOTE_ITS_TAG = {"content", "diff", "args"}
_INTERRUPTED = re.compile(r"\s{0,2}\[Response interrupted by [^\]\n]{1,200}\]")

# The names under which `make_call` knows the same input.
_LIKE = {
    "execute_command": "shell",
    "write_to_file": "write",
    "new_rule": "write",
    "insert_content": "write",
    "fast_edit_file": "edit",
}
_SEARCH = re.compile(r"\s*(?:<\w+>|<!\[CDATA\[)*(?:-{3,}|<{3,}) SEARCH>?\s*")
_DIVIDER = re.compile(r"={3,}\s*")
_REPLACE = re.compile(r"(?:\+{3,}|>{3,}) REPLACE>?(?:\]\]>|</?\w+>)*\s*")
_LINE_HINTS = re.compile(r"\A(?::(?:start|end)_line:.*\n)*-{7}(?:\n|\Z)")
_PATH = re.compile(r"<path>([^<\n]+)</path>")
# Cline names a server by a short code in a native call, so only the tool's name is left to go by.
_CODED_SERVER = re.compile(r"\w{1,12}0mcp0(.+)")


def split_reply(text: str) -> Iterator[str | tuple[str, Json]]:
    """The prose and the calls of a reply, in order and without its thinking. A cut-off call is dropped."""
    position = start = 0
    unclosed: set[str] = set()
    while opening := _OPENING.search(text, position):
        name, position = opening[1], opening.end()
        end = -1 if name in unclosed else text.find(f"</{name}>", position)
        if end < 0:
            unclosed.add(name)
            if _PARAMETER.match(text[position : position + 50].lstrip()):
                text = text[: opening.start()]
            continue
        yield without_interruption(text[start : opening.start()])
        if not name.startswith("think"):
            yield name, _parameters(text[position:end])
        position = start = end + len(name) + 3
    yield without_interruption(text[start:])


def without_interruption(text: str) -> str:
    return _INTERRUPTED.sub("", text).strip()


def _parameters(body: str) -> Json:
    found: Json = {}
    position = 0
    while (opening := _PARAMETER.search(body, position)) and opening[1] not in found:
        name = opening[1]
        find = body.rfind if name in _MAY_QUOTE_ITS_TAG else body.find
        end = find(f"</{name}>", opening.end())
        if end < 0:
            break
        value = body[opening.end() : end]
        found[name] = value.removeprefix("\n") if name == "content" else value.strip()
        position = end + len(name) + 3
    return found


def task_call(key: str, time: float | None, tool: str, given: Json, cwd: str) -> Call:
    fields = {name: value for name, value in given.items() if name != "task_progress" and value is not None}
    if "absolutePath" in fields:
        fields["path"] = fields.pop("absolutePath")
    if tool == "use_mcp_tool":
        arguments = fields.get("arguments")
        name = f"{as_text(fields.get('server_name'))}__{as_text(fields.get('tool_name'))}"
        return make_call(
            key, time, name, as_dict(arguments) or as_dict(embedded_json(as_text(arguments))), cwd
        )
    if coded := _CODED_SERVER.fullmatch(tool):
        return make_call(key, time, with_our_server(coded[1], fields), fields, cwd)
    if tool == "read_file":
        paths = [as_text(file.get("path")) for file in as_dicts(fields.pop("files", None))]
        fields["paths"] = [*paths, *_PATH.findall(as_text(fields.pop("args", None)))]
    elif tool in ("replace_in_file", "apply_diff", "search_and_replace") and (edits := _edits(fields, cwd)):
        files = tuple(dict.fromkeys(edit.path for edit in edits))
        return Call(key=key, time=time, tool=tool, files=files, edits=tuple(edits))
    like = "edit" if tool == "search_and_replace" else _LIKE.get(tool, tool)
    return make_call_as(like, key, time, tool, fields, cwd)


def _edits(fields: Json, cwd: str) -> list[Edit]:
    # Roo can change several files in one call, with each file's path before its differences.
    several = _PATH.split(as_text(fields.get("args")))
    files = [{"path": path, "diff": diff} for path, diff in zip(several[1::2], several[2::2], strict=True)]
    edits = []
    for file in files or as_dicts(fields.get("files")) or [fields]:
        if path := absolute(as_text(file.get("path")).strip(), cwd):
            pairs = list(_replacements(as_text(file.get("diff"))))
            for change in as_dicts(file.get("operations")) or [file]:
                if "search" in change:
                    pairs.append((as_text(change["search"]), as_text(change.get("replace"))))
            edits += [Edit(path, old, new) for old, new in pairs] or [Edit(path)]
    return edits


def _replacements(diff: str) -> Iterator[tuple[str, str]]:
    sides: list[list[str]] = []
    for line in diff.replace("\r\n", "\n").split("\n"):
        if _SEARCH.fullmatch(line):
            sides = [[]]
        elif len(sides) == 1 and _DIVIDER.fullmatch(line):
            sides.append([])
        elif len(sides) == 2 and _REPLACE.fullmatch(line):
            yield _LINE_HINTS.sub("", "\n".join(sides[0])), "\n".join(sides[1])
            sides = []
        elif sides:
            sides[-1].append(line)
