from tests.adapters.conformance.cases.cline import task_case

CASES = [task_case("roo", "rooveterinaryinc.roo-cline", is_native=True)]
