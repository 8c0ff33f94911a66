from agentvault.notes.anchors import block


def test_a_declaration_takes_only_its_nearest_decorators():
    lines = ["@cached"] * 1000 + ["def total(): pass"]
    assert block(lines, 1000) == lines[-51:]
