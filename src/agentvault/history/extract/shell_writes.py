"""The files that a shell command writes, as far as its text tells."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentvault.adapters.tools import absolute

_WORD = r"""("[^"\n]+"|'[^'\n]+'|[^\s;&|<>()]+)"""
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*(['"\\]?)(\w+)['"]?""")
_CAT = re.compile(rf"\bcat\b[^|;&\n]*?(?<![\d>])(>>?)[ \t]*{_WORD}")
_TEE = re.compile(rf"\btee[ \t]+(-a[ \t]+)?{_WORD}")
_CD = re.compile(rf"(?:^|[;&(])[ \t]*cd[ \t]+{_WORD}")
_REWRITES = re.compile(
    r"\b(?:sed|perl)\b[^\n|;]{0,40} -\w{0,4}i|\.write(?:_text|lines)?\(|writeFile|\b(?:git apply|patch -p)"
    r"|\b(?:echo|printf)\b[^\n|;]{0,500}[^\d>]>>?[ \t]*(?!/dev/)[\w./\"']"
)
_OPENING_CHARS = 1000


class Written(NamedTuple):
    path: str
    text: str
    appends: bool


def heredocs(command: str, cwd: str) -> Iterator[Written]:
    """What `cat > FILE <<EOF` and `tee FILE <<EOF` write, in either order of their parts."""
    lines = iter(command.split("\n") if "<<" in command else ())
    for whole in lines:
        line = whole[:_OPENING_CHARS]
        opening = _HEREDOC.search(line)
        for folder in _CD.findall(line[: opening.start()] if opening else line):
            cwd = absolute(folder.strip("'\""), cwd)
        if not opening:
            continue
        body = []
        for each in lines:
            if each.strip() == opening[2]:
                break
            body.append(each if opening[1] else re.sub(r"\\([$`\\])", r"\1", each))
        if target := _TEE.search(line) or _CAT.search(line):
            appends = target[1] not in (None, ">")
            yield Written(absolute(target[2].strip("'\""), cwd), "\n".join(body), appends)


def rewrites_files(command: str) -> bool:
    """Whether it looks like a script that changes files in place."""
    return bool(_REWRITES.search(command))
