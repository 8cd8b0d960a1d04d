"""Runs recspark commands in one session, as a notebook would, to spare each a JVM's start."""

import shlex
import sys

from pyspark.sql import SparkSession

from recspark.app.cli import main

if __name__ == "__main__":
    SparkSession.builder.getOrCreate()
    for command in sys.argv[1:]:
        if code := main(shlex.split(command)):
            sys.exit(code)
