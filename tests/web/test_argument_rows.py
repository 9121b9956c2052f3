from chatapp.web.argument_rows import rows_of


def test_a_short_list_takes_one_line_and_a_long_one_a_line_for_each_entry():
    short, long = rows_of({"files": ["a.txt", "b.txt"], "paths": ["a" * 30, "b" * 30]})
    assert (short.value, long.value.count("\n")) == ('["a.txt", "b.txt"]', 3)
