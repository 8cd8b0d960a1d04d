import numpy as np
from pytest import approx

import recspark as rs

PAIRS, LISTS = "user string, item string", "user string, item string, rank int"


def at_k(rows, metric):
    return {r["model"]: r for r in rows if (r["segment"], r["metric"]) == ("all", metric)}


def test_lift_is_over_the_best_rival_with_a_paired_interval(table):
    rng, users = np.random.default_rng(0), list(map(str, range(400)))
    theirs = rng.random(400) < 0.5
    hits = {"old": theirs & (rng.random(400) < 0.9), "current": theirs}
    frame = rs.Evaluation(models=("popular",), cutoffs=()).metrics(
        ratings=table(PAIRS, [(user, "seen") for user in users] + [("other", "dull")]),
        test=table(PAIRS, [(user, "hit") for user in users]),
        lists={
            name: table(LISTS, [(u, "hit", 1) for u, hit in zip(users, found, strict=True) if hit])
            for name, found in hits.items()
        },
        k=1,
    )
    lifts = at_k(frame.collect(), "lift")
    assert set(lifts) == {"popular", "old"}
    assert lifts["old"].value == approx(hits["old"].mean() / theirs.mean() - 1)
    resampled = rng.integers(400, size=(4000, 400))
    bootstrap = hits["old"][resampled].mean(1) / theirs[resampled].mean(1) - 1
    expected = np.quantile(bootstrap, [0.025, 0.975])
    assert [lifts["old"].low, lifts["old"].high] == approx(expected, abs=0.006)


def test_a_split_by_time_cuts_rebought_items_at_one_moment(cli, write, out):
    # Everyone buys their own staple each day. On the last day they also buy what `pioneer` has had.
    rows = [f"u{u},staple{u},2024-01-0{day}" for u in range(8) for day in range(1, 10)]
    rows += [f"u{u},novelty,2024-01-09" for u in range(8)] + ["pioneer,novelty,2024-01-08"]
    write("log.csv", "\n".join(["user,item,time", *rows]))
    given = "evaluate --events @log.csv --output @out --models popular --k 1 --cutoffs 1"

    said = cli(f"{given} --repeats allowed").out
    ndcg = {model: row["value"] for model, row in at_k(out.rows("metrics"), "ndcg").items()}
    assert list(ndcg) == ["most-bought", "popular", "trending"] and ndcg["most-bought"] == 1
    findings = out.manifest()["findings"]["evaluate"]
    assert findings["cut"].startswith("2024-01-08") and findings["repeat_share"] == 0.5
    assert said.strip().startswith("The best is")
    assert at_k(out.rows("metrics"), "recall")["popular"]["value"] == 0.5
    assert findings["verdict"] in (out.location("metrics").parent / "report.html").read_text()

    # With no repeats the staple is no answer, so one right item in a list of one is all there is.
    cli(given)
    assert at_k(out.rows("metrics"), "recall")["popular"]["value"] == 1


def test_rivals_are_named_on_the_command_line(cli, write, out, tmp_path):
    write("train.csv", "user,item,tags\n1,a,x\n2,a,x\n3,b,x\n3,a,x\n4,c,y\n5,c,y\n")
    write("test.csv", "user,item\n1,b\n2,b\n")
    write("good.csv", "user,item,rank\n1,b,1\n2,c,1\n")
    write("bad.csv", "user,item,rank\n1,c,1\n")
    said = cli(
        "evaluate --taggings @train.csv --test @test.csv --output @out --models tag-score --k 1",
        *(f"--lists={name}={tmp_path}/{name}.csv" for name in ("good", "bad")),
    ).out
    rows = [row for row in out.rows("metrics") if row["k"] == 1]
    ndcg = {model: row["value"] for model, row in at_k(rows, "ndcg").items()}
    assert ndcg == {"tag-score": 1, "good": 0.5, "bad": 0, "popular": 0}
    assert "tag-score is not clearly apart from good" in said
