"""Learning once and ranking later, through the command line and Python."""

import pandas as pd
import pytest

import recspark as rs
from tests.support import SAMPLE, Published, lists_of

SHOP = SAMPLE / "shop"


@pytest.mark.slow
def test_a_saved_model_ranks_for_new_ids_and_never_replaces_everyones_lists(
    cli, out, spark, tmp_path
):
    cli(
        f"recommend hybrid --events {SHOP}/events.csv --items {SHOP}/products.csv --output @out "
        "--event-weights view=1 buy=5 return=-6 --save-model --k 3"
    )
    full, everyone = lists_of(out.rows(), "user"), out.latest()
    events = pd.read_csv(SHOP / "events.csv")
    # Nearly everyone, so that no gate on sizes is what holds the run back.
    active = events[events.user != "c01"].assign(user=lambda rows: "new " + rows.user)
    unknown = active[:1].assign(user="stranger", item="never seen")
    pd.concat([active, unknown]).to_csv(tmp_path / "active.csv", index=False)
    active.to_csv(tmp_path / "known.csv", index=False)

    cli("recommend hybrid --model @out --events @active.csv --k 3 --output @hourly")
    hourly = Published(tmp_path / "hourly")
    assert hourly.manifest()["findings"]["recommend hybrid"]["items_not_in_model"] == 1
    found = lists_of(hourly.rows(), "user")
    assert len(found.pop("stranger")) == 3
    del full["c01"]
    assert found == {
        f"new {u}": [r | {"user": f"new {u}"} for r in rows] for u, rows in full.items()
    }

    said = cli("recommend hybrid --model @out --events @known.csv --output @out", code=4).err
    assert "--output of its own" in said and "--force" not in said and "rollback" not in said
    assert out.latest() == everyone
    assert (
        "no saved model"
        in cli("recommend hybrid --model @hourly --events @known.csv --output @other", code=3).err
    )


def test_python_fits_saves_and_ranks_under_the_days_rules(spark, table, tmp_path):
    pairs = "user int, item int"
    likes = [(user, user % 2 * 10 + item) for user in range(20) for item in range(3)]
    rs.save_model(rs.Hybrid().fit(ratings=table(pairs, likes)), tmp_path)
    found = (
        rs.load_model(spark, tmp_path)
        .with_rules(only="in_stock")
        .recommend(
            ratings=table(pairs, [(99, 10)]),
            items=table("item int, in_stock boolean", [(n, n != 11) for n in (0, 1, 10, 11, 12)]),
        )
    )
    first, *others = lists_of(found, "user")[99]
    assert (first["item"], first["source"], first["because"]) == (12, "hybrid", ["10"])
    assert {row["item"] for row in others} == {0, 1}
