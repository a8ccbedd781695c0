from tests.support.commands import records, run


def test_names_come_from_arguments_or_lines():
    [verdict] = records(run("names", "QuietOtter7").stdout)
    assert (verdict["name"], verdict["allowed"], verdict["reasons"]) == ("QuietOtter7", True, [])

    done = run("names", input=f"Server_Admin\r\n\n{'a' * 101}\nShitLord\x1b\n")
    assert [(each["name"], each["allowed"]) for each in records(done.stdout)] == [
        ("Server_Admin", False),
        ("ShitLord\x1b", False),
    ]
    assert "\x1b" not in done.stdout
    assert done.returncode == 1 and "row 3" in done.stderr
