"""Write an Inspect log: one sample is evaluated on the mock model, and is the pattern for the rest."""

import random
import sys
from tempfile import TemporaryDirectory

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample, read_eval_log, write_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import match

size, folder, rng = int(sys.argv[1]), sys.argv[2], random.Random(0)
words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]

output = ModelOutput.from_content("mockllm/model", "thereasoning theanswer")
output.usage = ModelUsage(input_tokens=50, output_tokens=200, total_tokens=250)
task = Task([Sample("thequestion", target="theanswer", metadata={"topic": "thetopic"})], scorer=match(), name="quiz")
with TemporaryDirectory() as logs:
    (ran,) = eval(task, get_model("mockllm/model", custom_outputs=[output]), log_dir=logs, display="none")
    log = read_eval_log(ran.location, resolve_attachments=True)

pattern, log.samples, log.reductions = log.samples[0].model_dump_json(), [], None
for number in range(1, size + 1):
    text, passes = pattern, rng.random() < 0.7
    for mark, length in (("thequestion", 40), ("thereasoning", 150), ("theanswer", 1)):
        text = text.replace(mark, " ".join(rng.choices(words, k=length)))
    sample = EvalSample.model_validate_json(text.replace("thetopic", f"t{number % 20}"))
    sample.id, sample.uuid = number, f"sample{number}"
    if not passes:
        sample.target, sample.scores["match"].value = "something else", "I"
    log.samples.append(sample)
log.eval.dataset.samples = log.results.total_samples = log.results.completed_samples = size
log.eval.dataset.sample_ids = list(range(1, size + 1))
write_eval_log(log, f"{folder}/results.eval")
