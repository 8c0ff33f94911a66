from tests.adapters.conformance.cases.cline import task_case
from tests.adapters.conformance.cases.opencode import write_version_1
from tests.adapters.conformance.script import Case

CASES = [
    Case("kilo", lambda home, chat: write_version_1(home / ".local/share/kilo/kilo.db", chat), "database"),
    task_case("kilo", "kilocode.kilo-code", is_native=False),
]
