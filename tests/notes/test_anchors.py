from agentvault.notes.anchors import block, named_paths, named_symbols


def test_markdown_s_escapes_are_no_part_of_a_name():
    assert named_paths(r"# Keep \`cart.go\` beside src\app.py") == ["cart.go", "src/app.py"]
    assert named_symbols(r"It is in apply\_coupon.") == ["apply_coupon"]


def test_a_backslash_before_an_underscore_is_an_escape_or_a_separator():
    assert {"src/my_cart.py", "pages/_app.tsx"} <= set(named_paths(r"src/my\_cart.py and pages\_app.tsx"))


def test_a_declaration_takes_only_its_nearest_decorators():
    lines = ["@cached"] * 1000 + ["def total(): pass"]
    assert block(lines, 1000) == lines[-51:]


def test_a_declaration_ends_at_a_long_stretch_of_comments():
    assert len(block(["def total():", *["# why"] * 99, "    pass"], 0)) == 101
    assert len(block(["def total():", *["# why"] * 1000, "    pass"], 0)) == 1
