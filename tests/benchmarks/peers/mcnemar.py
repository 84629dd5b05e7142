"""All pairs by McNemar's test with Holm's correction, with evalci."""

import json
import sys

import pandas as pd
from evalci import multi_compare
from rank_ranges import rank_ranges

results = pd.read_csv(f"{sys.argv[1]}/results.csv").rename(columns={"case_id": "item_id", "run": "model"})
pairs = multi_compare(results, correction="holm", method="mcnemar")
decided = pairs.loc[pairs["significant"], ["model_a", "model_b"]].to_numpy().tolist()
print(json.dumps(rank_ranges(results.groupby("model")["score"].mean(), decided)))
