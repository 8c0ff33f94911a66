from hypothesis import given
from hypothesis import strategies as st

from agentvault.adapters.records import Message, SessionInfo
from agentvault.history.archive.frames import FORMAT, Header
from agentvault.history.archive.numbering import numbers_by_key
from agentvault.history.archive.placing import Run, placed

HEADER = Header(format=FORMAT, source="pi", adapter=1, rules="", info=SessionInfo(id="s"))


def arrive(header, records, run):
    added = [Message(key=key, role="user", text=key) for key in run.numbers]
    return placed(header, [*records, *added], set(run.numbers), [run])


@given(st.permutations(range(6)))
def test_runs_that_arrive_in_any_order_get_the_senders_order_and_numbers(order):
    header, records = HEADER, []
    for run in order:
        header, records = arrive(header, records, Run({str(each): each for each in (2 * run, 2 * run + 1)}))
    assert list(numbers_by_key(header, records).items()) == [(str(each), each) for each in range(12)]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 3)), max_size=6))
def test_a_number_is_never_changed_or_given_twice(runs):
    header, records, before = HEADER, [], {}
    for name, (first, count) in enumerate(runs):
        run = Run({f"{name}.{each}": each for each in range(first, first + count)})
        header, records = arrive(header, records, run)
        numbers = numbers_by_key(header, records)
        assert before.items() < numbers.items()
        assert len(set(numbers.values())) == len(before) + count
        before = numbers


def test_a_turn_that_was_found_between_others_goes_there():
    header, records = arrive(HEADER, [], Run({"a": 0, "c": 1}))
    header, records = arrive(header, records, Run({"b": 2}, before="c"))
    assert list(numbers_by_key(header, records).items()) == [("a", 0), ("b", 2), ("c", 1)]
