"""The scripts that parambridge is set against. Each runs in a fresh interpreter, as parambridge does."""

CLIENT = 'import boto3; boto3.client("ssm")'

# Names on stdin. With boto3's default retries, a throttled batch now and then fails the whole script.
BATCHES = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
import boto3
from botocore.config import Config

names = json.load(sys.stdin)
ssm = boto3.client("ssm", config=Config(retries={"max_attempts": 10}))
with ThreadPoolExecutor(8) as pool:
    replies = pool.map(lambda n: ssm.get_parameters(Names=names[n : n + 10]), range(0, len(names), 10))
    print(json.dumps({item["Name"]: item["Value"] for reply in replies for item in reply["Parameters"]}))
"""

# Parses every template once for each of argv[1] targets.
PARSE = """
import sys
from pathlib import Path
import yaml

def tagged(loader, tag, node):
    if isinstance(node, yaml.ScalarNode):
        return {tag: loader.construct_scalar(node)}
    return {tag: loader.construct_sequence(node, deep=True)}

yaml.add_multi_constructor("!", tagged, yaml.CSafeLoader)
texts = [path.read_text() for path in Path("cfn").iterdir()]
for _ in range(int(sys.argv[1])):
    for text in texts:
        yaml.load(text, yaml.CSafeLoader)
"""
