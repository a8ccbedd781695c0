from tests.support.commands import run

LOG = "match,player,text\n1,a,push mid\n1,b,oh shit\n1,c,you idiot\n1,d,\x1b[2J mid\n"


def test_a_candidate_s_changes_are_counted_and_listed(tmp_path):
    (policy := tmp_path / "p.toml").write_text('extends = "mature"\nterms.deny = ["mid"]')
    result = run("compare", "-", "--start", "now", "--candidate-policy", policy, input=LOG)

    rows = {row[0]: row[1:] for row in map(str.split, result.stdout.splitlines()) if row}
    assert (rows["denied_term"], rows["profanity"]) == (["0", "2", "2", "0"], ["1", "0", "0", "1"])
    assert "3 of 4 lines would differ" in result.stdout and "idiot" not in result.stdout
    assert "\\x1b[2J mid" in result.stdout and result.returncode == 0
    assert "--candidate-policy" in run("compare", "-", input=LOG).stderr
