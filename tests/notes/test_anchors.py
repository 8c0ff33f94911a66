from agentvault.notes.anchors import block, named_paths


def test_markdown_s_escapes_are_no_part_of_a_path():
    assert named_paths(r"# Keep \`my\_cart.go\` beside src\app.py") == ["my_cart.go", "src/app.py"]


def test_a_declaration_takes_only_its_nearest_decorators():
    lines = ["@cached"] * 1000 + ["def total(): pass"]
    assert block(lines, 1000) == lines[-51:]


def test_a_declaration_ends_at_a_long_stretch_of_comments():
    assert len(block(["def total():", *["# why"] * 99, "    pass"], 0)) == 101
    assert len(block(["def total():", *["# why"] * 1000, "    pass"], 0)) == 1
