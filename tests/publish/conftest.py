import pytest

from recspark.publish.publisher import Publisher, Publishing


@pytest.fixture
def night(cli, write):
    """Run a job on one rating for each of some users."""

    def run(users, options="", code=0):
        rows = (f"{n},{n % 7},5,2024-01-{n % 28 + 1:02}\n" for n in range(users))
        write("ratings.csv", "user,item,rating,time\n" + "".join(rows))
        return cli(f"recommend popular --ratings @ratings.csv --output @out {options}", code=code)

    return run


@pytest.fixture
def lists(spark):
    """Make recommendations, in which each user gets the same items."""

    def make(users, items="ab", source="hybrid"):
        score = 0 if source == "popular" else 1
        entries = ", ".join(f"('{item}', {rank})" for rank, item in enumerate(items, 1))
        return spark.sql(
            f"SELECT string(id) AS user, item, double({score}) AS score, rank, "
            f"'{source}' AS source, array('jazz') AS because "
            f"FROM range(0, {users}, 1, 1) LATERAL VIEW inline(array({entries})) AS item, rank"
        )

    return make


@pytest.fixture
def publish(spark, out):
    """Publish ready-made tables, which is much quicker than running a job."""

    def run(tables, **settings):
        publisher = Publisher(spark, Publishing(output=str(out.path), **settings))
        facts = {
            name: publisher.write_table(name, table, known_items=8) | {"inputs": [], "min_ratio": 0}
            for name, table in tables.items()
        }
        publisher.publish({"as_of": None, "as_of_given": False, "inputs": {}, "tables": facts})

    return run
