from agentvault.web.markup import markdown


def test_a_table_of_mostly_empty_cells_is_shown_as_typed():
    head = "|a" * 200 + "\n" + "|-" * 200 + "\n"
    assert "<table>" not in markdown(head + "a\n" * 300)
    assert "<table>" in markdown(head + ("|a" * 200 + "\n") * 10)


def test_one_long_address_cannot_multiply_the_page():
    text = f"[a]: https://a.example/{'b' * 40_000}\n\n" + "[a] ![a] " * 200
    assert len(markdown(text)) < 4 * len(text)
