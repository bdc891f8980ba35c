"""Spark MLlib's tree in local mode, from the same Parquet file. Needs Java and `pyspark`."""

import time
from pathlib import Path

import psutil

from benchmarks.measure import Result, Table, measure, peak_megabytes
from benchmarks.names import KEY, TARGET
from benchmarks.printing import print_table
from benchmarks.speed import LIMITED, exact_tree
from benchmarks.workloads import parquet_file

_BINS = 255


def run(sizes: list[int], folder: Path) -> None:
    from pyspark.sql import SparkSession

    options = {"spark.driver.memory": "8g", "spark.ui.enabled": "false"}
    options |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    spark = SparkSession.builder.master("local[*]").config(map=options).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    _fit(spark, parquet_file("loans", 2_000, folder))

    def row(rows: int) -> list[object]:
        table, start = Table.generated("loans", rows, folder), time.perf_counter()
        _fit(spark, table.train)
        seconds = time.perf_counter() - start
        [java] = (child for child in psutil.Process().children() if child.name() == "java")
        own, theirs = measure(exact_tree, table), Result(seconds, peak_megabytes(java.pid))
        return ["loans", f"{rows:,}", own, theirs.against(own)]

    header = ["table", "rows", "Pilah, exact", f"Spark MLlib, {_BINS} bins"]
    print_table("Tree of depth 10 from Parquet", header, map(row, sizes))
    spark.stop()


def _fit(spark, path: Path) -> None:
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import StringIndexer, VectorAssembler

    table = spark.read.parquet(str(path)).drop(KEY)
    coded = {name: f"{name}_code" for name, dtype in table.dtypes if dtype == "string"}
    features = [coded.get(name, name) for name in table.columns if name != TARGET]
    limits = {"maxDepth": LIMITED["max_depth"], "minInstancesPerNode": LIMITED["min_leaf"]}
    stages = [
        StringIndexer(inputCols=list(coded), outputCols=list(coded.values())),
        VectorAssembler(inputCols=features, outputCol="features"),
        DecisionTreeClassifier(labelCol=coded[TARGET], maxBins=_BINS, **limits),
    ]
    Pipeline(stages=stages).fit(table)
