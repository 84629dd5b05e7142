"""An Inspect log's samples, passes and characters of output, with Inspect's own reader."""

import json
import sys

from inspect_ai.log import read_eval_log

samples = read_eval_log(f"{sys.argv[1]}/results.eval").samples
passes = sum(sample.scores["match"].value == "C" for sample in samples)
print(json.dumps([len(samples), passes, sum(len(sample.output.completion) for sample in samples)]))
