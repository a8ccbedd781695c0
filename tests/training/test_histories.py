import lzma

from tests.support.cluster import THREATS
from tests.support.made_up_chat import run_command, table_of


def test_a_history_predicts_the_players_who_threaten_and_lines_alone_do_not(tmp_path):
    rows = ["second,channel,user,sanction,text"]
    for day in (0, 8):
        for user in range(40):
            texts = THREATS if user % 2 else ["push mid"] * len(THREATS)
            start = day * 86_400 + user * 600
            rows += [f'{start + n * 60},{user},{user},,"{text}"' for n, text in enumerate(texts)]
    rows += [f"{9 * 86_400},0,{user},ban," for user in range(1, 40, 2)]
    (tmp_path / "twitch").mkdir()
    (tmp_path / "twitch/chat.csv.xz").write_bytes(lzma.compress("\n".join(rows).encode()))

    result = run_command("train", "histories", "--work", tmp_path / "work", "--data", tmp_path)

    predictors, ladder = map(table_of, result.stdout.split("\n\n"))
    aucs = [row["sanction: AUC"][:4] for row in predictors]
    assert aucs == ["0.50", "1.00", "1.00", "1.00", *["too "] * 4]
    assert list(ladder[1].values()) == ["12", "20", "3", "100.0%", "50.0%"]
