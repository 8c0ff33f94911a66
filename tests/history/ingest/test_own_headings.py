from typing import get_args

import pytest

from agentvault.history.ingest.own_output import without_our_lines
from agentvault.recall.briefing.build import Section
from agentvault.recall.handoff import layout
from agentvault.render import recall

BRIEFING = [recall._HEADINGS.get(name, f"{name.capitalize()}s") for name in get_args(Section)]


@pytest.mark.parametrize("heading", [*layout._HANDOFF, *BRIEFING])
def test_no_section_of_a_handoff_or_a_briefing_is_stored_from_a_command_s_output(heading):
    ours = f"{heading}\n- Use tabs.\n{heading} (2 more)\n- Keep it short.\nCheck this against the files. "
    assert without_our_lines(f"build ok\n{ours}\ntests ok") == "build ok\ntests ok"
