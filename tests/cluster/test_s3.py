"""A nightly config against MinIO, on Spark 3.5, whose S3 jars can be had from a package."""

import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from tests.cluster.nightly import PARTS, SAMPLE_FILES, config, installed
from tests.cluster.processes import QUICK_JVM, call, finish, free_port, is_listening, wait_for
from tests.support import ROOT, SAMPLE, fresh_environment

KEY, SECRET = "recspark", "not-a-real-secret"
OUT, NIGHTLY = "s3a://shop/out", "s3a://shop/nightly.toml"


@pytest.fixture(scope="module")
def endpoint(start, tmp_path_factory):
    port, home = free_port(), tmp_path_factory.mktemp("minio")
    environment = fresh_environment(
        HOME=str(home),
        MINIO_ROOT_USER=KEY,
        MINIO_ROOT_PASSWORD=SECRET,
        MINIO_BROWSER="off",
        MINIO_UPDATE="off",
    )
    minio = installed(PARTS / "minio/bin/minio")
    server = start(
        minio, "server", "--address", f"127.0.0.1:{port}", home / "data", env=environment
    )
    wait_for(lambda: "API:" in server.log.read_text() and is_listening(port), seconds=60)
    return f"http://127.0.0.1:{port}"


def test_publish_two_runs_at_once_rollback_retention_and_show(
    endpoint, start, nightly_results, monkeypatch
):
    variables = {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    recspark = installed(ROOT / ".venv-spark35/bin/recspark")
    jars = installed(PARTS / "s3/sagemaker_pyspark/jars")
    (hadoop,), (sdk,) = jars.glob("hadoop-aws-*"), jars.glob("aws-java-sdk-bundle-*")
    nightly = f"""
    output = "{OUT}"
    keep_runs = 2
    {config("s3a://shop/in")}
    [spark]
    "spark.driver.extraClassPath" = "{hadoop}:{sdk}"
    "spark.driver.extraJavaOptions" = "{QUICK_JVM}"
    "spark.hadoop.fs.s3a.endpoint" = "{endpoint}"
    "spark.hadoop.fs.s3a.path.style.access" = true
    "spark.hadoop.fs.s3a.access.key" = "{KEY}"
    "spark.hadoop.fs.s3a.secret.key" = "{SECRET}"
    """
    s3 = fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True)
    s3.create_dir("shop")
    uploads = {f"in/{name}": (SAMPLE / name).read_text() for name in SAMPLE_FILES}
    for name, text in (uploads | {"nightly.toml": nightly}).items():
        with s3.open_output_stream(f"shop/{name}") as stream:
            stream.write(text.encode())

    def current(table="tags/recommendations"):
        path = call(recspark, "path", OUT, table).strip().removeprefix("s3a://")
        return sorted(pq.read_table(path, filesystem=s3).to_pylist(), key=str)

    def runs():
        return {entry.base_name for entry in s3.get_file_info(fs.FileSelector("shop/out/runs"))}

    call(recspark, "run", NIGHTLY)
    assert current() == nightly_results["tags/recommendations"]
    (first,) = runs()

    for job in [start(recspark, "run", NIGHTLY, "--k", k) for k in (2, 3)]:
        assert SECRET not in finish(job)
    assert len(runs()) == 2
    assert first not in runs()
    last = len(current())
    call(recspark, "rollback", OUT, "--config", NIGHTLY)
    assert {last, len(current())} == {120, 180}
    assert "Recommended to u01 (genre)" in call(recspark, "show", OUT, "--user", "u01")
